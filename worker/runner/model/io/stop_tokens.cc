#include "worker/runner/model/io/stop_tokens.h"

#include <algorithm>

#include "common/base/json_file.h"
#include "worker/runner/text/rows.h"

namespace temper::model {
namespace {

constexpr const char* kGenerationFile = "generation_config.json";

// Without its own file, a model generates as its config.json says.
Json GenerationConfig(const Path& folder) {
  if (auto own = ReadJsonObject(folder / kGenerationFile); own.ok()) {
    return *own;
  }
  const Json config = ReadJsonObject(folder / "config.json").value_or(Json());
  Json derived = Json::object();
  for (const char* key : {"bos_token_id", "eos_token_id", "pad_token_id"}) {
    if (!Member(config, key).is_null()) derived[key] = config[key];
  }
  return derived;
}

}  // namespace

std::optional<int32_t> UnlistedEndToken(const Path& folder) {
  // The day makes no difference to how a turn ends.
  const auto encoder = text::RowEncoder::Load(folder, {.date = "2000-01-01"});
  if (!encoder.ok()) return std::nullopt;
  const std::optional<int32_t> end = encoder->chat_template().end_token();
  const Json stops = Member(GenerationConfig(folder), "eos_token_id");
  const bool listed =
      end && std::any_of(stops.begin(), stops.end(),
                         [&](const Json& id) { return id == *end; });
  return listed ? std::nullopt : end;
}

absl::Status StopAtEndOfTurn(const Path& folder) {
  const std::optional<int32_t> end = UnlistedEndToken(folder);
  if (!end) return absl::OkStatus();
  Json config = GenerationConfig(folder);
  Json stops = Json::array({*end});
  for (const Json& id : config["eos_token_id"]) stops.push_back(id);
  config["eos_token_id"] = stops;
  return WriteFile(folder / kGenerationFile, DumpJson(config, 2),
                   {.sync = false});
}

}  // namespace temper::model
