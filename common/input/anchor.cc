#include "common/input/anchor.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/digest.h"
#include "common/input/chat_row.h"
#include "common/input/fields.h"
#include "common/json_file.h"
#include "common/text.h"

namespace temper {
namespace {

absl::Status ReadTranscriptFile(const Node& node, Attachments* attachments,
                                v1::Anchor& anchor) {
  ASSIGN_OR_RETURN(*anchor.mutable_file(), ReadText(node, 4096));
  if (attachments == nullptr || !attachments->by_name.contains(node.text)) {
    return node.Error(
        "'", node.text,
        "' did not come with this; only a submitted recipe can bring a file");
  }
  ASSIGN_OR_RETURN(
      std::string canonical,
      CanonicalTranscripts(node.text, attachments->by_name[node.text]));
  anchor.set_file_digest(Sha256Hex(canonical));
  attachments->by_digest[anchor.file_digest()] = std::move(canonical);
  return absl::OkStatus();
}

// `fields` starts with the one that a bare number stands for.
absl::Status ReadAnchor(const Node& node, std::vector<Field> fields,
                        Attachments* attachments, v1::Anchor& anchor) {
  anchor.set_max_tokens(kDefaultReplyTokens);
  if (node.kind != Node::Kind::kMap) return fields[0].read(node);
  fields.push_back({"prompts", [&](const Node& n) {
                      return Then(ReadTexts(n, 1), [&](const auto& texts) {
                        anchor.mutable_prompts()->Assign(texts.begin(),
                                                         texts.end());
                      });
                    }});
  fields.push_back(
      IntegerField("max_tokens", anchor, &v1::Anchor::set_max_tokens, 1, 4096));
  fields.push_back({"file", [&](const Node& n) {
                      return ReadTranscriptFile(n, attachments, anchor);
                    }});
  RETURN_IF_ERROR(ReadFields(node, fields));
  RETURN_IF_ERROR(RequireField(node, fields[0].name, "0.3"));
  if (!anchor.file().empty() && (!anchor.prompts().empty() ||
                                 anchor.max_tokens() != kDefaultReplyTokens)) {
    return node.Error(
        "a file is used whole, in place of the base model's replies, so "
        "`prompts` and `max_tokens` do not go with it");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadReplay(const Node& node, Attachments* attachments,
                        v1::Recipe& recipe) {
  v1::Anchor anchor;
  RETURN_IF_ERROR(ReadAnchor(
      node, {NumberField("share", anchor, &v1::Anchor::set_amount, 1)},
      attachments, anchor));
  if (anchor.amount() == 1) {
    return node.Error("a share of 1 leaves no row for the task");
  }
  if (anchor.amount() > 0) *recipe.mutable_replay() = anchor;
  return absl::OkStatus();
}

absl::Status ReadKl(const Node& node, Attachments* attachments,
                    v1::Recipe& recipe) {
  v1::Anchor anchor;
  std::string direction;
  RETURN_IF_ERROR(
      ReadAnchor(node,
                 {NumberField("weight", anchor, &v1::Anchor::set_amount, 1e6),
                  ChoiceField("direction", &direction, {"reverse", "forward"})},
                 attachments, anchor));
  anchor.set_forward(direction == "forward");
  if (anchor.amount() > 0) *recipe.mutable_kl() = anchor;
  return absl::OkStatus();
}

absl::StatusOr<std::string> CanonicalTranscripts(std::string_view name,
                                                 std::string_view bytes) {
  if (bytes.size() > kMaxAttachmentBytes) {
    return BadInput(name, " is larger than the limit of ",
                    kMaxAttachmentBytes >> 20, " MiB");
  }
  ASSIGN_OR_RETURN(const std::string text, Annotate(DecodeText(bytes), name));
  std::string canonical;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string where = absl::StrCat(name, ":", ++number);
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    const auto row = ParseJsonObject(line, where);
    if (!row.ok()) {
      return BadInput(row.status().message(),
                      "; each line must be one whole JSON object");
    }
    ASSIGN_OR_RETURN(const Json tidy, Annotate(ReadChatRow(*row), where));
    absl::StrAppend(&canonical, DumpJson(tidy), "\n");
  }
  if (canonical.size() > kMaxAttachmentBytes) {
    return BadInput(name, " is larger than the limit of ",
                    kMaxAttachmentBytes >> 20, " MiB when written as messages");
  }
  if (canonical.empty()) return BadInput(name, " has no transcript");
  return canonical;
}

}  // namespace temper
