#include "common/spec/modules.h"

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/formats/values.h"

namespace temper::spec {
namespace {

constexpr int kMaxLayers = 1024;

// A name for a contiguous range of AllModules.
struct Group {
  const char* name;
  int first;
  int count;
};
constexpr Group kGroups[] = {
    {"all", 0, 10}, {"attention", 0, 4}, {"mlp", 4, 3}};

std::vector<std::string> Members(const Group& group) {
  const auto first = AllModules().begin() + group.first;
  return {first, first + group.count};
}

}  // namespace

const std::vector<std::string>& AllModules() {
  static const auto* const modules = new std::vector<std::string>{
      "q_proj",  "k_proj",    "v_proj", "o_proj",     "gate_proj",
      "up_proj", "down_proj", "norms",  "embeddings", "head"};
  return *modules;
}

bool IsProjection(std::string_view module) { return module.ends_with("_proj"); }

absl::StatusOr<std::vector<std::string>> ReadModules(
    const formats::Node& node) {
  std::vector<std::string> choices;
  for (const Group& group : kGroups) choices.emplace_back(group.name);
  choices.insert(choices.end(), AllModules().begin(), AllModules().end());
  ASSIGN_OR_RETURN(const std::vector<formats::Node> items,
                   formats::ReadItems(node));
  std::set<std::string> chosen;
  for (const formats::Node& item : items) {
    ASSIGN_OR_RETURN(const std::string name,
                     formats::ReadChoice(item, choices));
    chosen.insert(name);
    for (const Group& group : kGroups) {
      if (group.name != name) continue;
      for (const std::string& member : Members(group)) chosen.insert(member);
    }
  }
  std::vector<std::string> modules = AllModules();
  std::erase_if(modules, [&](const auto& m) { return !chosen.contains(m); });
  return modules;
}

std::vector<std::string> GroupModules(std::vector<std::string> modules) {
  for (const Group& group : kGroups) {
    const auto found = std::ranges::search(modules, Members(group));
    if (found.empty()) continue;
    modules.insert(modules.erase(found.begin(), found.end()), group.name);
  }
  return modules;
}

absl::StatusOr<std::vector<int>> ReadLayers(const formats::Node& node,
                                            int layer_count) {
  ASSIGN_OR_RETURN(const std::vector<formats::Node> items,
                   formats::ReadItems(node));
  if (items.size() == 1 && formats::KeyName(items[0].text) == "all") {
    return std::vector<int>();
  }
  std::set<int> layers;
  for (const formats::Node& item : items) {
    const std::vector<std::string> ends =
        absl::StrSplit(absl::StrReplaceAll(item.text, {{"–", "-"}}), '-');
    int first = 0;
    int last = 0;
    if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &first) ||
        !absl::SimpleAtoi(ends.back(), &last) || first > last ||
        last >= kMaxLayers) {
      return item.Error("found '", item.text.substr(0, 40),
                        "'; expected rising ranges such as 0-3,40-47");
    }
    if (layer_count > 0 && last >= layer_count) {
      return item.Error("layer ", last,
                        " does not exist; this model has layers 0 to ",
                        layer_count - 1);
    }
    for (int layer = first; layer <= last; ++layer) layers.insert(layer);
  }
  return std::vector(layers.begin(), layers.end());
}

std::string FormatLayers(const std::vector<int>& layers) {
  std::string text;
  for (size_t first = 0, last = 0; first < layers.size(); first = ++last) {
    while (last + 1 < layers.size() && layers[last + 1] == layers[last] + 1) {
      ++last;
    }
    absl::StrAppend(&text, first > 0 ? "," : "", layers[first]);
    if (last > first) absl::StrAppend(&text, "-", layers[last]);
  }
  return layers.empty() ? "all" : text;
}

}  // namespace temper::spec
