// A campaign that the client accepts must pass the coordinator's checks too.
#include <cstdint>

#include "absl/log/absl_check.h"
#include "common/spec/campaign_file.h"
#include "common/spec/task_options.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  temper::v1::InputFile file;
  file.set_name("campaign.yaml");
  file.mutable_content()->assign(data, data + size);
  // A campaign names files to read. These must stay in the working folder.
  if (file.content().find_first_of("/\\~") != std::string::npos) return -1;
  auto campaign = temper::spec::ParseCampaign(
      file, temper::spec::BuiltInTasks(), absl::UnixEpoch());
  if (campaign.ok()) ABSL_CHECK(temper::spec::CompleteCampaign(*campaign).ok());
  return 0;
}
