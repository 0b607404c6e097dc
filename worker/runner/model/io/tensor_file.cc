#include "worker/runner/model/io/tensor_file.h"

#include <fcntl.h>

#include "ATen/ops/empty.h"
#include "common/base/status.h"

namespace temper::model {

at::ScalarType TypeOf(const StoredTensor& stored) {
  return stored.type == "F32"    ? at::kFloat
         : stored.type == "BF16" ? at::kBFloat16
                                 : at::kHalf;
}

absl::Status ReadInto(const StoredTensor& stored, const at::Tensor& tensor) {
  ASSIGN_OR_RETURN(File file, File::Open(stored.file, O_RDONLY));
  RETURN_IF_ERROR(file.Seek(stored.offset));
  ASSIGN_OR_RETURN(const size_t bytes,
                   file.Read(tensor.data_ptr(), tensor.nbytes()));
  if (bytes == tensor.nbytes()) return absl::OkStatus();
  return absl::DataLossError(stored.file.string() + " shrank as it was read");
}

absl::StatusOr<at::Tensor> ReadTensor(const StoredTensor& stored) {
  at::Tensor tensor = at::empty(stored.shape, TypeOf(stored));
  RETURN_IF_ERROR(ReadInto(stored, tensor));
  return tensor;
}

absl::Status WriteTensors(const Path& file,
                          const std::vector<TensorToWrite>& tensors,
                          bool sync) {
  std::vector<std::pair<std::string, StoredTensor>> layout;
  layout.reserve(tensors.size());
  for (const TensorToWrite& tensor : tensors) {
    layout.emplace_back(tensor.name,
                        StoredTensor{tensor.type == at::kFloat  ? "F32"
                                     : tensor.type == at::kHalf ? "F16"
                                                                : "BF16",
                                     tensor.shape});
  }
  ASSIGN_OR_RETURN(File output, File::Open(file, O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(output.Write(SafetensorsHeader(layout)));
  for (const TensorToWrite& tensor : tensors) {
    const at::Tensor value =
        tensor.value().detach().to(at::kCPU, tensor.type).contiguous();
    RETURN_IF_ERROR(output.Write(
        {static_cast<const char*>(value.const_data_ptr()), value.nbytes()}));
  }
  return sync ? output.Sync() : absl::OkStatus();
}

}  // namespace temper::model
