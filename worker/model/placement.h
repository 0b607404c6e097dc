// Where a model computes, and in which type.
#pragma once

#include "c10/core/Device.h"
#include "c10/core/ScalarType.h"

namespace temper {

struct Placement {
  c10::Device device = c10::kCPU;
  c10::ScalarType type = c10::kFloat;
};

}  // namespace temper
