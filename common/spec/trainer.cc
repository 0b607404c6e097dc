#include "common/spec/trainer.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "common/base/sorted.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/formats/json_schema.h"
#include "common/formats/values.h"
#include "common/spec/attachments.h"

namespace temper::spec {
namespace {

constexpr size_t kMaxWords = 100;

// A list, or one text to be split at its spaces.
std::vector<std::string> WordsOf(const formats::Node* node) {
  if (node == nullptr) return {};
  std::vector<std::string> words = absl::StrSplit(
      node->text, absl::ByAnyChar(node->key == "files" ? ", " : " \n"),
      absl::SkipEmpty());
  for (const formats::Node& item : node->children) words.push_back(item.text);
  return words;
}

// "./src/" is "src".
std::string Plain(const std::string& name) {
  std::string plain = Path(name).lexically_normal();
  if (plain.ends_with('/')) plain.pop_back();
  return plain;
}

bool IsAtOrBelow(const std::string& name, const std::string& entry) {
  const Path rest = Path(name).lexically_relative(Plain(entry));
  return rest == "." ||
         (StaysInside(rest) && std::ranges::none_of(rest, [](const Path& part) {
            return IsHiddenOrCache(part);
          }));
}

absl::Status CheckCommand(const formats::Node& node) {
  const bool flat =
      std::ranges::all_of(node.children, [](const formats::Node& item) {
        return item.kind == formats::Node::Kind::kScalar;
      });
  if (node.kind == formats::Node::Kind::kMap || !flat ||
      WordsOf(&node).empty() ||
      node.text.find_first_of("\"'|&;<>$") != std::string::npos) {
    return node.Error(
        "expected a list of words, such as [python, train.py]; no shell reads "
        "it");
  }
  if (WordsOf(&node).size() > kMaxWords ||
      formats::ToYaml(node).size() > 16 << 10) {
    return node.Error("the limit is ", kMaxWords, " words and 16 KiB");
  }
  return absl::OkStatus();
}

// Every listed file, and any word that looks like a script, must be attached.
absl::Status CheckPresent(const formats::Node& node,
                          const v1::Trainer& trainer) {
  std::vector<std::string> needed = WordsOf(node.Find("files"));
  for (const std::string& word : trainer.command()) {
    if ((word.ends_with(".py") || word.ends_with(".sh")) &&
        !word.starts_with('/') && word.find_first_of(" =") == word.npos) {
      needed.push_back(word);
    }
  }
  for (const std::string& entry : needed) {
    if (std::ranges::any_of(trainer.files(), [&](const auto& file) {
          return IsAtOrBelow(file.first, entry);
        })) {
      continue;
    }
    return node.Error("'", Shorten(entry, 80),
                      "' did not come with this; it must lie beside this "
                      "file, or in a folder there");
  }
  return absl::OkStatus();
}

absl::Status ReadTrainer(const formats::Node& node,
                         const v1::Campaign& campaign, Attachments* attachments,
                         v1::Recipe& recipe) {
  if (!campaign.has_sandbox()) {
    return node.Error("campaign ", campaign.name(),
                      " does not take recipes with their own code; a campaign "
                      "allows them with `trainers: {runtime: FOLDER}`");
  }
  RETURN_IF_ERROR(formats::ReadFields(node, ProgramFields(node)));
  RETURN_IF_ERROR(formats::RequireField(node, "command", "[python, train.py]"));
  return ReadProgram(node, attachments, *recipe.mutable_trainer());
}

// Hashes the files by content, and the command as a JSON list, so that [a, b]
// and [a b] differ.
void SummarizeTrainer(const v1::Recipe& recipe, Settings& settings) {
  if (!recipe.has_trainer()) return;
  const v1::Trainer& trainer = recipe.trainer();
  settings["trainer.command"] =
      DumpJson(std::vector(trainer.command().begin(), trainer.command().end()));
  settings["trainer.files"] =
      absl::StrCat(trainer.files_size(), ", sha256 ",
                   Sha256Hex(DumpJson(Sorted(trainer.files()))).substr(0, 32));
}

}  // namespace

std::vector<formats::Field> ProgramFields(const formats::Node& node) {
  return {{"command", CheckCommand}, {"files", [&node](const formats::Node&) {
                                        return NamedPaths(node).status();
                                      }}};
}

absl::Status ReadProgram(const formats::Node& node, Attachments* attachments,
                         v1::Trainer& trainer) {
  for (const std::string& word : WordsOf(node.Find("command"))) {
    trainer.add_command(word);
  }
  if (attachments == nullptr) return CheckPresent(node, trainer);
  size_t bytes = 0;
  size_t seen = 0;
  for (const auto& [name, content] : attachments->by_name) {
    RETURN_IF_ERROR(Annotate(CheckTrainerSize(++seen, bytes += content.size()),
                             node.where));
    if (!IsMeantBy(node, name)) {
      return node.Error("'", Shorten(Printable(name), 80),
                        "' is attached, but the trainer does not name it; list "
                        "it in `files`");
    }
    for (Path up = Path(name).parent_path(); !up.empty();
         up = up.parent_path()) {
      if (trainer.files().contains(up.string())) {
        return node.Error(up.string(), " is both a file and a folder");
      }
    }
    const std::string digest = Sha256Hex(content);
    (*trainer.mutable_files())[name] = digest;
    attachments->by_digest[digest] = content;
  }
  return CheckPresent(node, trainer);
}

bool IsHiddenOrCache(const std::string& name) {
  return name.starts_with('.') || name == "__pycache__";
}

bool StaysInside(const std::string& name) {
  return !name.empty() && name.size() <= 255 && name == Plain(name) &&
         name == Printable(name) && name != "." && !name.starts_with('/') &&
         *Path(name).begin() != "..";
}

absl::Status CheckTrainerSize(size_t files, size_t bytes) {
  if (files <= kMaxTrainerFiles && bytes <= kMaxAttachmentBytes) {
    return absl::OkStatus();
  }
  return BadInput("a trainer has at most ", kMaxTrainerFiles, " files, of ",
                  kMaxAttachmentBytes >> 20, " MiB in all");
}

absl::StatusOr<std::vector<std::string>> NamedPaths(const formats::Node& node) {
  std::vector<std::string> names = WordsOf(node.Find("files"));
  std::ranges::copy(WordsOf(node.Find("command")), std::back_inserter(names));
  if (names.size() > kMaxTrainerFiles + kMaxWords) {
    return CheckTrainerSize(names.size(), 0);
  }
  std::erase_if(names, [](const std::string& name) {
    return Plain(name) != "." && !StaysInside(Plain(name));
  });
  return names;
}

bool IsMeantBy(const formats::Node& node, const std::string& name) {
  return StaysInside(name) &&
         (std::ranges::count(WordsOf(node.Find("command")), name, Plain) > 0 ||
          std::ranges::any_of(
              WordsOf(node.Find("files")),
              [&](const auto& entry) { return IsAtOrBelow(name, entry); }));
}

KeyType TrainerKey(const std::string& name) {
  return {
      .read =
          [](const KeyInput& input, v1::Recipe& recipe) {
            return ReadTrainer(input.node, input.campaign, input.attachments,
                               recipe);
          },
      .write =
          [name](const v1::Recipe& recipe, Json& json) {
            if (!recipe.has_trainer()) return;
            const auto& words = recipe.trainer().command();
            json[name] = {{"command", std::vector(words.begin(), words.end())},
                          {"files", Json::array()}};
            for (const auto& [file, digest] :
                 Sorted(recipe.trainer().files())) {
              json[name]["files"].push_back(file);
            }
          },
      .schema =
          [](const v1::Campaign& campaign) {
            const Json words = formats::EitherSchema(
                formats::ListSchema(formats::TextSchema(16 << 10)),
                formats::TextSchema(16 << 10));
            return If(campaign.has_sandbox(),
                      formats::MapSchema({{"command", words}, {"files", words}},
                                         {"command"}));
          },
      .summarize = SummarizeTrainer};
}

}  // namespace temper::spec
