#include "common/stats/distributions.h"

#include "boost/math/distributions/binomial.hpp"
#include "boost/math/distributions/normal.hpp"
#include "boost/math/distributions/students_t.hpp"

namespace temper::stats {
namespace {

namespace math = boost::math;
namespace policies = math::policies;

using Policy =
    policies::policy<policies::domain_error<policies::ignore_error>,
                     policies::overflow_error<policies::ignore_error>,
                     policies::promote_double<false>>;
using Normal = math::normal_distribution<double, Policy>;
using Student = math::students_t_distribution<double, Policy>;

}  // namespace

double NormalQuantile(double p) { return quantile(Normal(), p); }

double StudentCdf(double degrees, double x) { return cdf(Student(degrees), x); }
double StudentQuantile(double degrees, double p) {
  return quantile(Student(degrees), p);
}

double BinomialCdf(int tosses, int heads) {
  return cdf(math::binomial_distribution<double, Policy>(tosses, 0.5), heads);
}

}  // namespace temper::stats
