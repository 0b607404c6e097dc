#include "client/tuned_weights.h"

#include "client/render/live.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "common/net/transfer.h"
#include "common/run/adapter_folder.h"

namespace temper::client {

absl::Status ReceiveWeights(Connection& connection, int pr, bool accept_adapter,
                            const Path& to) {
  net::FolderReceiver receiver(to);
  LiveDisplay display;
  int64_t bytes = 0;
  RETURN_IF_ERROR(connection.GetWeights(
      pr, accept_adapter, [&](const v1::FileChunk& chunk) {
        bytes += chunk.data().size();
        display.Show(absl::StrCat(chunk.name(), "  ", bytes >> 20, " MiB"));
        return StopRequested() ? absl::CancelledError("interrupted")
                               : receiver.Add(chunk);
      }));
  display.Show("");
  return receiver.Finish();
}

absl::StatusOr<std::string> BaseModelOf(const Path& folder,
                                        const std::string& given) {
  if (!given.empty()) return given;
  const Json config =
      ReadJsonObject(folder / run::kAdapterConfigFile).value_or(Json());
  const Json& named = Member(config, "base_model_name_or_path");
  if (named.is_string()) return named.get<std::string>();
  return BadInput("name the model that it was tuned from, with --model");
}

absl::Status DescribeAdapter(const v1::Campaign& campaign,
                             const Path& adapter) {
  const v1::BaseModel& model = campaign.model();
  ASSIGN_OR_RETURN(Json config,
                   ReadJsonObject(adapter / run::kAdapterConfigFile));
  config["base_model_name_or_path"] = model.name();
  config["revision"] = If(!model.revision().empty(), model.revision());
  RETURN_IF_ERROR(
      WriteFile(adapter / run::kAdapterConfigFile, DumpJson(config, 2)));
  const std::string& own = campaign.chat().own_template();
  return own.empty() ? absl::OkStatus()
                     : WriteFile(adapter / run::kTemplateFile, own);
}

}  // namespace temper::client
