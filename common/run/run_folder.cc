#include "common/run/run_folder.h"

#include "common/base/status.h"
#include "google/protobuf/json/json.h"

namespace temper::run {

absl::Status WriteMessage(const Path& path,
                          const google::protobuf::Message& message,
                          WriteOptions options) {
  std::string json;
  RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(
      message, &json, {.preserve_proto_field_names = true}));
  return WriteFile(path, json, options);
}

absl::Status ReadMessage(const Path& path, google::protobuf::Message& message) {
  ASSIGN_OR_RETURN(const std::string json, ReadFile(path));
  return Annotate(google::protobuf::json::JsonStringToMessage(
                      json, &message, {.ignore_unknown_fields = true}),
                  path.string());
}

}  // namespace temper::run
