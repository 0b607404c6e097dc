#include "common/input/trainer.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "common/digest.h"
#include "common/files.h"
#include "common/input/attachments.h"
#include "common/input/document.h"
#include "common/input/values.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

constexpr size_t kMaxWords = 100;

// A list, or one text to be split at its spaces.
std::vector<std::string> WordsOf(const Node* node) {
  if (node == nullptr) return {};
  std::vector<std::string> words = absl::StrSplit(
      node->text, absl::ByAnyChar(node->key == "files" ? ", " : " \n"),
      absl::SkipEmpty());
  for (const Node& item : node->children) words.push_back(item.text);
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
            return IsLitter(part);
          }));
}

absl::Status CheckCommand(const Node& node) {
  const bool flat = std::ranges::all_of(node.children, [](const Node& item) {
    return item.kind == Node::Kind::kScalar;
  });
  if (node.kind == Node::Kind::kMap || !flat || WordsOf(&node).empty() ||
      node.text.find_first_of("\"'|&;<>$") != std::string::npos) {
    return node.Error(
        "expected a list of words, such as [python, train.py]; no shell reads "
        "it");
  }
  if (WordsOf(&node).size() > kMaxWords || ToYaml(node).size() > 16 << 10) {
    return node.Error("the limit is ", kMaxWords, " words and 16 KiB");
  }
  return absl::OkStatus();
}

// What is listed, or looks like a script, must have come along.
absl::Status CheckPresent(const Node& node, const v1::Trainer& trainer) {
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
                      "' did not come with this; it must lie beside the "
                      "recipe, or in a folder there");
  }
  return absl::OkStatus();
}

}  // namespace

bool IsLitter(const std::string& name) {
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

absl::StatusOr<std::vector<std::string>> NamedPaths(const Node& node) {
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

bool IsMeantBy(const Node& node, const std::string& name) {
  return StaysInside(name) &&
         (std::ranges::count(WordsOf(node.Find("command")), name, Plain) > 0 ||
          std::ranges::any_of(
              WordsOf(node.Find("files")),
              [&](const auto& entry) { return IsAtOrBelow(name, entry); }));
}

absl::Status ReadTrainer(const Node& node, const v1::Campaign& campaign,
                         Attachments* attachments, v1::Recipe& recipe) {
  if (!campaign.has_sandbox()) {
    return node.Error("campaign ", campaign.name(),
                      " does not take recipes with their own code; a campaign "
                      "allows them with `trainers: {runtime: FOLDER}`");
  }
  const auto check_files = [&](const Node&) {
    return NamedPaths(node).status();
  };
  RETURN_IF_ERROR(
      ReadFields(node, {{"command", CheckCommand}, {"files", check_files}}));
  RETURN_IF_ERROR(RequireField(node, "command", "[python, train.py]"));
  v1::Trainer& trainer = *recipe.mutable_trainer();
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
                        "' came with it and is not named; list it in `files`");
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

}  // namespace temper
