#include "common/formats/document.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/formats/fence.h"
#include "common/formats/text_reader.h"
#include "nlohmann/json.hpp"

namespace temper::formats {
namespace {

constexpr int kMaxDepth = 16;
constexpr int kMaxValues = 50'000;

// Copies yaml-cpp's graph into a tree. Counts as it goes, since aliases can
// make a small file enormous or endless.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view file, bool has_lines)
      : file_(file), has_lines_(has_lines) {}

  absl::StatusOr<Node> Build(const YAML::Node& yaml, const std::string& key,
                             const YAML::Mark& mark, int depth) {
    Node node{.key = key, .where = Where(mark)};
    if (depth > kMaxDepth) {
      return node.Error("nested deeper than the limit of ", kMaxDepth);
    }
    bytes_ += key.size() + (yaml.IsScalar() ? yaml.Scalar().size() : 0);
    if (++values_ > kMaxValues || bytes_ > 4 * kMaxDocumentBytes) {
      return node.Error("more than the limit of ", kMaxValues,
                        " values or 4 MiB, counting aliases at each use");
    }
    if (yaml.IsScalar()) {
      node.kind = Node::Kind::kScalar;
      node.quoted = yaml.Tag() != "?";
      // YAML's escapes can spell bytes that are not UTF-8.
      node.text = absl::StripAsciiWhitespace(PrintableLines(yaml.Scalar()));
    } else if (yaml.IsSequence()) {
      node.kind = Node::Kind::kList;
      for (const YAML::Node& item : yaml) {
        ASSIGN_OR_RETURN(node.children.emplace_back(),
                         Build(item, key, item.Mark(), depth + 1));
      }
    } else if (yaml.IsMap()) {
      node.kind = Node::Kind::kMap;
      RETURN_IF_ERROR(AddEntries(yaml, depth, node));
    }
    return node;
  }

  std::string Where(const YAML::Mark& mark) const {
    return has_lines_ ? absl::StrCat(file_, ":", std::max(mark.line, 0) + 1)
                      : file_;
  }

 private:
  absl::Status AddEntries(const YAML::Node& yaml, int depth, Node& map) {
    std::map<std::string, std::string> seen;
    for (const auto& entry : yaml) {
      const YAML::Mark mark = entry.first.Mark();
      if (!entry.first.IsScalar()) {
        return BadInput(Where(mark), ": a key must be a plain word");
      }
      const std::string key = Printable(entry.first.Scalar());
      ASSIGN_OR_RETURN(Node child, Build(entry.second, key, mark, depth + 1));
      const auto [first, fresh] = seen.emplace(KeyName(key), child.where);
      if (!fresh) {
        return child.Error("already set at ", first->second,
                           "; keep one of the two");
      }
      map.children.push_back(std::move(child));
    }
    return absl::OkStatus();
  }

  std::string file_;
  bool has_lines_;
  int values_ = 0;
  size_t bytes_ = 0;
};

// JSON writers escape an emoji as two surrogates, which YAML does not allow.
// Rewrites each string of a JSON text without them, keeping the lines.
std::string WithoutSurrogates(const std::string& json) {
  std::string result;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] != '"') {
      result += json[i] == '\t' ? ' ' : json[i];
      continue;
    }
    const size_t start = i++;
    while (json[i] != '"') i += json[i] == '\\' ? 2 : 1;
    result += nlohmann::json::parse(json.substr(start, i + 1 - start)).dump();
  }
  return result;
}

// Removes the Unicode spaces and the Markdown fence that come with text pasted
// from a page or a chat. Keeps line numbers.
std::string WithoutPasteMarks(const std::string& pasted) {
  return WithoutFence(
      absl::StrReplaceAll(pasted, {{"\u200B", ""}, {"\u00A0", " "}}));
}

std::string_view SyntaxHint(std::string_view text, int line) {
  const std::vector<std::string_view> lines = absl::StrSplit(text, '\n');
  if (absl::StripLeadingAsciiWhitespace(text).starts_with("//")) {
    return "; a comment starts with #, not //";
  }
  if (line < 0 || line >= std::ssize(lines)) return "";
  if (lines[line].starts_with('\t')) return "; indent with spaces, not tabs";
  if (lines[line].find(": ") != lines[line].rfind(": ")) {
    return "; put quotes around a value that has a colon";
  }
  return "";
}

// Notes where the first value of a document is.
struct FirstValue final : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void OnScalar(Mark at, Text, YAML::anchor_t, Text) override { Note(at); }
  void OnSequenceStart(Mark at, Text, YAML::anchor_t, Style) override {
    Note(at);
  }
  void OnMapStart(Mark at, Text, YAML::anchor_t, Style) override { Note(at); }
  void OnDocumentStart(Mark at) override { start = at; }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void Note(Mark at) { value = value.value_or(at); }

  YAML::Mark start;
  std::optional<YAML::Mark> value;
};

// The position of anything after the first document. YAML::LoadAll cannot be
// used: at a stray comma it yields empty documents until memory runs out.
std::optional<YAML::Mark> FindExtraDocument(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (int index = 0;; ++index) {
    FirstValue document;
    if (!parser.HandleNextDocument(document)) return std::nullopt;
    if (index > 0 && document.value) return document.value;
    if (index > 8) return document.start;
  }
}

absl::StatusOr<Node> ParseYaml(const std::string& text, TreeBuilder builder,
                               const std::string& key) {
  try {
    if (const auto extra = FindExtraDocument(text)) {
      return BadInput(builder.Where(*extra),
                      ": a second document, or stray text, starts here; keep "
                      "one to a file");
    }
    const YAML::Node root = YAML::Load(text);
    return builder.Build(root, key, root.Mark(), 0);
  } catch (const YAML::Exception& error) {
    return BadInput(builder.Where(error.mark),
                    ": not valid YAML or JSON: ", Printable(error.msg),
                    SyntaxHint(text, error.mark.line));
  }
}

}  // namespace

std::string KeyName(std::string_view key) {
  return absl::StrReplaceAll(
      absl::AsciiStrToLower(absl::StripAsciiWhitespace(key)),
      {{"-", "_"}, {" ", "_"}});
}

const Node* Node::Find(std::string_view name) const {
  if (kind != Kind::kMap) return nullptr;
  const auto found = std::ranges::find(
      children, KeyName(name), [](const Node& n) { return KeyName(n.key); });
  return found == children.end() ? nullptr : &*found;
}

const Node* Node::FindPath(std::string_view path) const {
  const Node* node = this;
  for (const std::string_view name : absl::StrSplit(path, '.')) {
    if (node != nullptr) node = node->Find(name);
  }
  return node;
}

absl::StatusOr<Node> ParseDocument(std::string_view file,
                                   std::string_view bytes) {
  if (bytes.size() > kMaxDocumentBytes) {
    return BadInput(file, " is larger than the limit of ",
                    kMaxDocumentBytes / 1024, " KiB");
  }
  ASSIGN_OR_RETURN(std::string text, Annotate(DecodeText(bytes), file));
  text = WithoutPasteMarks(text);
  if (nlohmann::json::accept(text)) text = WithoutSurrogates(text);
  ASSIGN_OR_RETURN(Node root, ParseYaml(text, TreeBuilder(file, true), ""));
  if (root.kind == Node::Kind::kNull) root.kind = Node::Kind::kMap;
  if (root.kind != Node::Kind::kMap) {
    return root.Error(
        "expected lines of `key: value`, with a space after "
        "each colon");
  }
  root.where = file;
  return root;
}

absl::Status SetPath(Node& root, std::string_view path, std::string_view value,
                     std::string_view where) {
  const std::vector<std::string> names = absl::StrSplit(Printable(path), '.');
  if (names.size() > kMaxDepth) return BadInput(where, ": too many dots");
  Node* node = &root;
  for (const std::string& name : names) {
    if (node->kind == Node::Kind::kScalar) {
      return BadInput(where, ": ", node->key, " is one value at ", node->where,
                      "; set all of it, as ", node->key, "={", name, ": ...}");
    }
    if (node->kind != Node::Kind::kMap) {
      *node = {.kind = Node::Kind::kMap,
               .key = node->key,
               .where = std::string(where)};
    }
    const Node* found = node->Find(name);
    node = found != nullptr ? &node->children[found - node->children.data()]
                            : &node->children.emplace_back(Node{.key = name});
  }
  ASSIGN_OR_RETURN(*node, ParseYaml(std::string(value),
                                    TreeBuilder(where, false), names.back()));
  return absl::OkStatus();
}

std::string ToYaml(const Node& node) {
  const auto quote = [](const std::string& text) {
    return nlohmann::json(text).dump();
  };
  if (node.kind == Node::Kind::kNull) return "null";
  if (node.kind == Node::Kind::kScalar) return quote(node.text);
  const bool is_map = node.kind == Node::Kind::kMap;
  const std::string inner = absl::StrJoin(
      node.children, ", ", [&](std::string* out, const Node& child) {
        absl::StrAppend(out, is_map ? quote(child.key) + ": " : "",
                        ToYaml(child));
      });
  return is_map ? "{" + inner + "}" : "[" + inner + "]";
}

}  // namespace temper::formats
