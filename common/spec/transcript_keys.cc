#include "common/spec/transcript_keys.h"

#include "common/base/digest.h"
#include "common/base/json_file.h"
#include "common/formats/chat_row.h"
#include "common/formats/fields.h"
#include "common/formats/json_schema.h"
#include "common/formats/records.h"

namespace temper::spec {
namespace {

absl::Status ReadTranscriptFile(const formats::Node& node,
                                Attachments* attachments, v1::Anchor& anchor) {
  ASSIGN_OR_RETURN(*anchor.mutable_file(), formats::ReadText(node, 4096));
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

// A bare number sets the first of `fields`.
absl::Status ReadAnchor(const formats::Node& node,
                        std::vector<formats::Field> fields,
                        Attachments* attachments, v1::Anchor& anchor) {
  anchor.set_max_tokens(kDefaultReplyTokens);
  if (node.kind != formats::Node::Kind::kMap) return fields[0].read(node);
  fields.push_back(
      {"prompts", [&](const formats::Node& n) {
         return formats::Then(formats::ReadTexts(n, 1), [&](const auto& texts) {
           anchor.mutable_prompts()->Assign(texts.begin(), texts.end());
         });
       }});
  fields.push_back(formats::IntegerField("max_tokens", anchor,
                                         &v1::Anchor::set_max_tokens, 1, 4096));
  fields.push_back({"file", [&](const formats::Node& n) {
                      return ReadTranscriptFile(n, attachments, anchor);
                    }});
  RETURN_IF_ERROR(formats::ReadFields(node, fields));
  RETURN_IF_ERROR(formats::RequireField(node, fields[0].name, "0.3"));
  if (!anchor.file().empty() && (!anchor.prompts().empty() ||
                                 anchor.max_tokens() != kDefaultReplyTokens)) {
    return node.Error(
        "a file is used whole, in place of the base model's replies, so "
        "`prompts` and `max_tokens` do not go with it");
  }
  return absl::OkStatus();
}

absl::Status ReadReplay(const formats::Node& node, Attachments* attachments,
                        v1::Recipe& recipe) {
  v1::Anchor anchor;
  RETURN_IF_ERROR(ReadAnchor(
      node, {formats::NumberField("share", anchor, &v1::Anchor::set_amount, 1)},
      attachments, anchor));
  if (anchor.amount() == 1) {
    return node.Error("a share of 1 leaves no row for the task");
  }
  if (anchor.amount() > 0) *recipe.mutable_replay() = anchor;
  return absl::OkStatus();
}

absl::Status ReadKl(const formats::Node& node, Attachments* attachments,
                    v1::Recipe& recipe) {
  v1::Anchor anchor;
  std::string direction;
  RETURN_IF_ERROR(ReadAnchor(
      node,
      {formats::NumberField("weight", anchor, &v1::Anchor::set_amount, 1e6),
       formats::ChoiceField("direction", &direction, {"reverse", "forward"})},
      attachments, anchor));
  anchor.set_forward(direction == "forward");
  if (anchor.amount() > 0) *recipe.mutable_kl() = anchor;
  return absl::OkStatus();
}

Json AnchorJson(const v1::Anchor& anchor, const char* amount) {
  if (anchor.amount() == 0) return 0;
  if (!anchor.file().empty()) {
    return {{amount, anchor.amount()}, {"file", anchor.file()}};
  }
  Json json = {{amount, anchor.amount()}, {"max_tokens", anchor.max_tokens()}};
  for (const std::string& prompt : anchor.prompts()) {
    json["prompts"].push_back(prompt);
  }
  return json;
}

// Hashes a file and prompts by their contents, and leaves out nested defaults.
void SummarizeAnchor(const std::string& key, const v1::Anchor& anchor,
                     Settings& settings) {
  settings.erase(key);
  if (!anchor.file().empty()) {
    settings[key + ".file"] = "sha256 " + anchor.file_digest().substr(0, 16);
  }
  if (!anchor.prompts().empty()) {
    settings[key + ".prompts"] = absl::StrCat(
        anchor.prompts_size(), ", sha256 ",
        Sha256Hex(DumpJson(AnchorJson(anchor, "")["prompts"])).substr(0, 16));
  }
  if (anchor.max_tokens() == kDefaultReplyTokens) {
    settings.erase(key + ".max_tokens");
  }
  if (!anchor.forward()) settings.erase(key + ".direction");
}

Json AnchorSchema(const std::string& amount, const Json& number) {
  Json keys = {{amount, number},
               {"prompts", formats::ListSchema(formats::TextSchema(4096))},
               {"max_tokens", formats::IntegerSchema(1, 4096)},
               {"file", formats::TextSchema(4096)}};
  if (amount == "weight") {
    keys["direction"] = formats::ChoiceSchema({"reverse", "forward"});
  }
  return formats::EitherSchema(number, formats::MapSchema(keys, {amount}));
}

}  // namespace

KeyType ReplayKey(const std::string& name) {
  return {.read =
              [](const KeyInput& input, v1::Recipe& recipe) {
                return ReadReplay(input.node, input.attachments, recipe);
              },
          .write =
              [name](const v1::Recipe& recipe, Json& json) {
                json[name] = AnchorJson(recipe.replay(), "share");
              },
          .schema =
              [](const v1::Campaign&) {
                return AnchorSchema("share", formats::NumberSchema(0, 1));
              },
          .summarize =
              [name](const v1::Recipe& recipe, Settings& settings) {
                SummarizeAnchor(name, recipe.replay(), settings);
              }};
}

KeyType KlKey(const std::string& name) {
  return {.read =
              [](const KeyInput& input, v1::Recipe& recipe) {
                return ReadKl(input.node, input.attachments, recipe);
              },
          .write =
              [name](const v1::Recipe& recipe, Json& json) {
                json[name] = AnchorJson(recipe.kl(), "weight");
                if (!recipe.has_kl()) return;
                json[name]["direction"] =
                    recipe.kl().forward() ? "forward" : "reverse";
              },
          .schema =
              [](const v1::Campaign&) {
                return AnchorSchema("weight", formats::NumberSchema(0, 1e6));
              },
          .summarize =
              [name](const v1::Recipe& recipe, Settings& settings) {
                SummarizeAnchor(name, recipe.kl(), settings);
              }};
}

absl::StatusOr<std::string> CanonicalTranscripts(std::string_view name,
                                                 std::string_view bytes) {
  if (bytes.size() > kMaxAttachmentBytes) {
    return BadInput(name, " is larger than the limit of ",
                    kMaxAttachmentBytes >> 20, " MiB");
  }
  std::string canonical;
  RETURN_IF_ERROR(
      formats::ReadRecords(
          formats::TextReader(std::string(bytes)), name, formats::ChatColumns(),
          [&](const Json& record, int64_t /*line*/) {
            formats::Record fields(record);
            ASSIGN_OR_RETURN(Json row, formats::ReadChatRow(fields));
            // Every token of a transcript is a target.
            if (row.contains("messages")) {
              for (Json& turn : row["messages"]) turn.erase("train");
            }
            absl::StrAppend(&canonical, DumpJson(row), "\n");
            return absl::OkStatus();
          })
          .status());
  if (canonical.size() > kMaxAttachmentBytes) {
    return BadInput(name, " is larger than the limit of ",
                    kMaxAttachmentBytes >> 20, " MiB when written as messages");
  }

  return canonical;
}

}  // namespace temper::spec
