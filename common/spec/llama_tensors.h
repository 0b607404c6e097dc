// The tensors of Llama, and of the families that differ from it only as a
// DecoderShape's switches say. The runner and the store's migration both use
// it.
#pragma once

#include "temper/v1/resources.pb.h"

namespace temper::spec {

v1::TensorList LlamaTensors(const v1::DecoderShape& shape);

}  // namespace temper::spec
