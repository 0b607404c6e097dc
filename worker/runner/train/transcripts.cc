#include "worker/runner/train/transcripts.h"

#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/resources.h"
#include "common/formats/values.h"
#include "common/run/folder_checksums.h"
#include "worker/runner/model/generate.h"

namespace temper::train {
namespace {

constexpr uint64_t kSeed = 1;
constexpr std::string_view kTokensFile = "tokens.json";

absl::StatusOr<std::vector<text::Sequence>> ReadAttachment(
    std::string_view canonical, const text::RowEncoder& encoder) {
  std::vector<text::Sequence> transcripts;
  for (const std::string_view line :
       absl::StrSplit(canonical, '\n', absl::SkipEmpty())) {
    ASSIGN_OR_RETURN(const text::Row row, text::ParseRow(line));
    ASSIGN_OR_RETURN(transcripts.emplace_back(), encoder.Transcript(row));
  }
  return transcripts;
}

absl::StatusOr<std::vector<text::Sequence>> Write(
    const TranscriptSource& source, const text::RowEncoder& encoder,
    const model::Weights& base, const ProgressFn& progress) {
  std::vector texts(source.anchor.prompts().begin(),
                    source.anchor.prompts().end());
  if (texts.empty()) {
    ASSIGN_OR_RETURN(texts, GeneralPrompts(source.model_folder));
  }
  std::vector<text::Tokens> prompts;
  std::vector<text::Sequence> transcripts;
  for (const std::string& asked : texts) {
    ASSIGN_OR_RETURN(prompts.emplace_back(),
                     encoder.Prompt(text::Asking(asked)));
    transcripts.push_back(text::WithDummyTarget(prompts.back()));
  }
  RETURN_IF_ERROR(
      text::CheckLengths(transcripts, base.config().max_tokens, "prompts"));
  const Path folder =
      CacheFolder() / "transcripts" /
      Sha256Hex(
          DumpJson({source.model_hash, prompts, source.anchor.max_tokens(),
                    c10::toString(base.placement().type)}))
          .substr(0, 32);
  RETURN_IF_ERROR(MakeFolder(folder));
  progress({"generate"});
  // The lock only saves work, and some cluster file systems have none.
  const absl::StatusOr<File> lock = LockFolder(folder, /*wait=*/true);
  const Path path = folder / kTokensFile;
  const Path checksums = folder / run::kChecksumsFile;
  const absl::Status found = run::VerifyChecksums(folder, checksums);
  if (!found.ok()) {
    if (Exists(path) || Exists(checksums)) {
      absl::FPrintF(stderr, "%s; generating again\n", found.message());
    }
    const model::Sampling sampling{
        .max_tokens = source.anchor.max_tokens(),
        .seed = kSeed,
        .ends_reply = [&](int32_t token) {
          return encoder.tokenizer().EndsReply(token);
        }};
    const auto made = model::Generate(base, prompts, sampling, progress);
    if (std::ranges::any_of(made, [](const text::Tokens& tokens) {
          return tokens.back() == model::kNotFinite;
        })) {
      return absl::AbortedError("the base model's outputs are not finite");
    }
    RETURN_IF_ERROR(WriteFile(path, DumpJson({{"transcripts", made}})));
    RETURN_IF_ERROR(
        run::WriteChecksums(folder, checksums, IgnoreProgress, kTokensFile));
  }
  const absl::StatusOr<Json> kept = ReadJsonObject(path);
  // INVALID_ARGUMENT would blame the recipe.
  if (!kept.ok()) return absl::DataLossError(kept.status().message());
  transcripts.clear();
  for (const Json& tokens : kept->at("transcripts")) {
    transcripts.push_back({tokens});
  }
  return transcripts;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> GeneralPrompts(
    const Path& model_folder) {
  const Path path = model_folder / "temper.prompts.yaml";
  ASSIGN_OR_RETURN(
      const std::string text,
      Exists(path)
          ? ReadFile(path)
          : std::string(ResourceAt("worker/runner/train/prompts.yaml")));
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument(path.string(), text));
  RETURN_IF_ERROR(formats::RequireField(root, "prompts", "[...]"));
  return formats::ReadTexts(*root.Find("prompts"), 1);
}

absl::StatusOr<std::vector<text::Sequence>> LoadTranscripts(
    const TranscriptSource& source, const model::Weights& base,
    const ProgressFn& progress) {
  ASSIGN_OR_RETURN(const text::RowEncoder encoder,
                   text::RowEncoder::Load(source.model_folder, source.chat));
  const v1::Anchor& anchor = source.anchor;
  if (anchor.file().empty()) return Write(source, encoder, base, progress);
  if (!source.attachments.contains(anchor.file_digest())) {
    return absl::InternalError(anchor.file() + " did not come with the job");
  }
  ASSIGN_OR_RETURN(
      auto transcripts,
      Annotate(
          ReadAttachment(source.attachments.at(anchor.file_digest()), encoder),
          anchor.file()));
  RETURN_IF_ERROR(text::CheckLengths(transcripts, base.config().max_tokens,
                                     "transcripts in " + anchor.file()));
  return transcripts;
}

}  // namespace temper::train
