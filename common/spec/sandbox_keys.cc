#include "common/spec/sandbox_keys.h"

#include "common/base/home.h"
#include "common/formats/fields.h"
#include "common/spec/estimate.h"

namespace temper::spec {
namespace {

formats::Field GigabytesField(const char* name, v1::Sandbox& sandbox,
                              void (v1::Sandbox::*set)(int64_t)) {
  return {name, [&sandbox, set](const formats::Node& n) {
            return formats::Then(formats::ReadNumber(n, 0.001, 1e6),
                                 [&](double x) { (sandbox.*set)(x * 1e9); });
          }};
}

}  // namespace

absl::Status ReadSandboxKeys(const formats::Node& node, const Path& folder,
                             std::vector<formats::Field> others,
                             v1::Sandbox& sandbox) {
  others.insert(
      others.end(),
      {formats::TextField("runtime", sandbox.mutable_runtime(), 4096),
       formats::SecondsField("time_limit", sandbox,
                             &v1::Sandbox::mutable_time_limit),
       GigabytesField("memory_gb", sandbox, &v1::Sandbox::set_memory_bytes),
       GigabytesField("disk_gb", sandbox, &v1::Sandbox::set_disk_bytes)});
  RETURN_IF_ERROR(formats::ReadFields(node, others));
  RETURN_IF_ERROR(
      formats::RequireField(node, "runtime", "/opt/conda/envs/training"));
  sandbox.set_runtime(ResolvePath(folder, sandbox.runtime()).string());
  return absl::OkStatus();
}

absl::Status CompleteSandbox(const v1::Campaign& campaign,
                             v1::Sandbox& sandbox) {
  const Path runtime = Path(sandbox.runtime()).lexically_normal();
  if (!runtime.is_absolute() || runtime == "/") {
    return BadInput(
        "`runtime` must name a folder of its own on the workers, "
        "such as a conda environment");
  }
  if (sandbox.time_limit().seconds() <= 0) {
    sandbox.mutable_time_limit()->set_seconds(
        campaign.has_time_limit() ? campaign.time_limit().seconds() : 3600);
  }
  // Room for a copy of the model in float, with its gradients and moments.
  int64_t parameters = 0;
  if (campaign.model().has_shape()) {
    parameters = EstimateRun(campaign, {}, {}).parameters;
  } else if (campaign.model().content_hash().empty()) {
    return absl::OkStatus();  // Until the model is pinned.
  }
  if (sandbox.memory_bytes() <= 0) {
    sandbox.set_memory_bytes(8e9 + 16 * parameters);
  }
  if (sandbox.disk_bytes() <= 0) sandbox.set_disk_bytes(2e9 + 8 * parameters);
  return absl::OkStatus();
}

}  // namespace temper::spec
