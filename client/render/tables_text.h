// The tables of a public run.
#pragma once

#include <string>

#include "temper/v1/run.pb.h"

namespace temper::client {

// A table of long texts shows only its first rows, one below the other.
std::string TablesText(const v1::Detail& detail);

}  // namespace temper::client
