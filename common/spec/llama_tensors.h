// The tensors of Llama, and of the families that differ from it only as a
// DecoderShape's switches say. This is the one list that is known outside the
// runner, because campaigns of format 1 stored only those switches.
#pragma once

#include "temper/v1/resources.pb.h"

namespace temper::spec {

v1::TensorList LlamaTensors(const v1::DecoderShape& shape);

// Whether the model is a llama, qwen2 or qwen3, which every worker can run.
bool IsLlamaVariant(const v1::DecoderShape& shape);

}  // namespace temper::spec
