// Distributions, from Boost.Math. A bad argument gives NaN.
#pragma once

namespace temper::stats {

double NormalQuantile(double p);

double StudentCdf(double degrees, double x);
double StudentQuantile(double degrees, double p);

// The binomial CDF: P(at most `heads` in `tosses` of a fair coin).
double BinomialCdf(int tosses, int heads);

}  // namespace temper::stats
