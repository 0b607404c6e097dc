// Which figures were measured on the weights that ship, and which on others.
#pragma once

#include <string>
#include <vector>

#include "temper/v1/client_service.pb.h"

namespace temper::client {

struct Figures {
  std::string heading;
  v1::Split split;
  v1::Outcome outcome;
  std::string source;  // A sentence that says whose they are.
};

// For the weights of `shipped`, a run of the PR. Their own come first.
std::vector<Figures> FiguresOf(const v1::GetPrResponse& reply,
                               const v1::Run& shipped);

// A sentence on the rows that trained them. Empty if none were withheld.
std::string RowsTrained(const v1::Campaign& campaign, const v1::Run& shipped);

}  // namespace temper::client
