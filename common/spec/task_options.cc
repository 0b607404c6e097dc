#include "common/spec/task_options.h"

#include <algorithm>
#include <set>

#include "absl/log/absl_check.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/json_file.h"
#include "common/base/resources.h"
#include "common/base/sorted.h"
#include "common/base/text.h"
#include "common/formats/values.h"
#include "google/protobuf/text_format.h"

namespace temper::spec {
namespace {

constexpr size_t kMaxOptionBytes = 16 << 10;

absl::StatusOr<std::string> ReadName(const formats::Node& node,
                                     const v1::OptionSpec& spec) {
  std::string name = formats::KeyName(node.text);
  for (std::string_view choice : spec.choices()) {
    if (absl::ConsumeSuffix(&choice, "*") && name.starts_with(choice) &&
        IsPlainName(name)) {
      return name;
    }
  }
  return formats::ReadChoice(node,
                             {spec.choices().begin(), spec.choices().end()});
}

// Only its task can read the files.
absl::StatusOr<v1::DataFile> ReadDataNames(const formats::Node& node,
                                           const v1::OptionSpec& spec,
                                           const Path& folder) {
  std::vector<std::string> paths(1);
  if (spec.several() && node.kind == formats::Node::Kind::kList) {
    ASSIGN_OR_RETURN(paths, formats::ReadTexts(node, 1));
  } else {
    ASSIGN_OR_RETURN(paths[0], formats::ReadText(node, 4096));
  }
  for (std::string& path : paths) {
    path = std::filesystem::absolute(folder / path).lexically_normal();
  }
  v1::DataFile file;
  file.set_name(paths[0]);
  if (paths.size() > 1) {
    file.mutable_sources()->Assign(paths.begin(), paths.end());
  }
  return file;
}

absl::StatusOr<v1::OptionValue> ReadOption(const formats::Node& node,
                                           const v1::OptionSpec& spec,
                                           const Path& folder) {
  v1::OptionValue value;
  if (spec.default_value().has_integer()) {
    ASSIGN_OR_RETURN(const int64_t n,
                     formats::ReadInteger(node, spec.min(), spec.max()));
    value.set_integer(n);
  } else if (spec.default_value().has_number()) {
    ASSIGN_OR_RETURN(const double x,
                     formats::ReadNumber(node, spec.min(), spec.max()));
    value.set_number(x);
  } else if (spec.default_value().has_names()) {
    ASSIGN_OR_RETURN(const std::vector<formats::Node> items,
                     formats::ReadItems(node));
    std::set<std::string> names;
    for (const formats::Node& item : items) {
      ASSIGN_OR_RETURN(std::string name, ReadName(item, spec));
      names.insert(name);
    }
    value.mutable_names()->mutable_names()->Assign(names.begin(), names.end());
  } else if (spec.default_value().has_choice()) {
    ASSIGN_OR_RETURN(*value.mutable_choice(),
                     formats::ReadChoice(
                         node, {spec.choices().begin(), spec.choices().end()}));
  } else if (spec.default_value().has_data()) {
    ASSIGN_OR_RETURN(*value.mutable_data(), ReadDataNames(node, spec, folder));
  } else if (spec.default_value().has_text()) {
    ASSIGN_OR_RETURN(*value.mutable_text(),
                     formats::ReadText(node, kMaxOptionBytes));
  } else if (spec.default_value().has_json()) {
    value.set_json(formats::ToYaml(node));
  } else {
    ASSIGN_OR_RETURN(const std::string name, formats::ReadText(node, 4096));
    ASSIGN_OR_RETURN(*value.mutable_file(),
                     Annotate(ReadInputFile(folder / name), node.where));
  }
  return value;
}

}  // namespace

const std::vector<v1::TaskSpec>& BuiltInTasks() {
  static const auto* const tasks = [] {
    auto* specs = new std::vector<v1::TaskSpec>;
    for (const Resource& file : AllResources()) {
      if (!file.path.ends_with("/task.txtpb")) continue;
      ABSL_CHECK(google::protobuf::TextFormat::ParseFromString(
          file.content, &specs->emplace_back()))
          << file.path;
    }
    return specs;
  }();
  return *tasks;
}

absl::StatusOr<v1::TaskSpec> FindTask(const std::vector<v1::TaskSpec>& tasks,
                                      std::string_view name) {
  std::vector<std::string> names;
  for (const v1::TaskSpec& task : tasks) {
    if (formats::KeyName(task.name()) == formats::KeyName(name)) return task;
    names.push_back(task.name());
  }
  return BadInput("unknown task '", Shorten(Printable(name), 40), "'; ",
                  Suggest(name, names));
}

const v1::TaskSpec& BuiltInSpec(const v1::TaskSpec& stored) {
  const auto found =
      std::ranges::find(BuiltInTasks(), stored.name(), &v1::TaskSpec::name);
  return found == BuiltInTasks().end() ? stored : *found;
}

bool IsSecretFile(const v1::TaskSpec& task, std::string_view name) {
  const OptionSpecs& specs = task.campaign_options();
  const auto spec = std::ranges::find(specs, name, &v1::OptionSpec::name);
  return spec == specs.end() ||
         (spec->default_value().has_file() && !spec->for_public_runs());
}

std::string SourceOfQuestions(const v1::Campaign& campaign,
                              const std::string& option) {
  if (!CampaignOption(campaign, option).data().name().empty()) return option;
  if (option == "questions") return "train";
  return SourceOfQuestions(campaign,
                           option == "sealed" ? "heldout" : "questions");
}

absl::Status ReadOptions(const formats::Node& node, const OptionSpecs& specs,
                         const Path& folder, OptionValues& values) {
  std::vector<formats::Field> fields;
  for (const v1::OptionSpec& spec : specs) {
    fields.push_back({spec.name(), [&](const formats::Node& entry) {
                        return formats::Then(
                            ReadOption(entry, spec, folder),
                            [&](const v1::OptionValue& value) {
                              if (FormatOption(value) !=
                                  FormatOption(spec.default_value())) {
                                values[spec.name()] = value;
                              }
                            });
                      }});
  }
  return formats::ReadFields(node, fields);
}

absl::Status CompleteOptions(const OptionSpecs& specs, OptionValues& values) {
  for (const auto& [name, value] : values) {
    const auto spec = std::ranges::find(specs, name, &v1::OptionSpec::name);
    if (spec == specs.end() ||
        spec->default_value().kind_case() != value.kind_case()) {
      return BadInput("the task has no option '", name, "' of that type");
    }
    if (value.has_file() || value.has_data() ||
        FormatOption(value) == FormatOption(spec->default_value())) {
      continue;
    }
    if (value.has_json()) {
      if (value.json().size() <= kMaxOptionBytes &&
          (value.json().empty() || !JsonOption(value).is_null())) {
        continue;
      }
      return BadInput("options.", name, " must be JSON of up to ",
                      kMaxOptionBytes, " bytes");
    }
    const formats::Node node{.kind = formats::Node::Kind::kScalar,
                             .key = name,
                             .text = FormatOption(value),
                             .where = "options"};
    RETURN_IF_ERROR(ReadOption(node, *spec, {}).status());
  }
  for (const v1::OptionSpec& spec : specs) {
    values.try_emplace(spec.name(), spec.default_value());
  }
  return absl::OkStatus();
}

std::string FormatOption(const v1::OptionValue& value) {
  if (value.has_integer()) return absl::StrCat(value.integer());
  if (value.has_number()) return FormatNumber(value.number());
  if (value.has_names()) return absl::StrJoin(value.names().names(), ", ");
  if (value.has_choice()) return value.choice();
  if (value.has_text()) return value.text();
  if (value.has_json()) return value.json();
  return value.has_data() ? value.data().name() : value.file().name();
}

Json JsonOption(const v1::OptionValue& value) {
  const auto wrapped =
      ParseJsonObject(absl::StrCat("{\"value\":", value.json(), "}"), "");
  return wrapped.ok() ? Member(*wrapped, "value") : Json();
}

const v1::OptionValue& CampaignOption(const v1::Campaign& campaign,
                                      const std::string& name) {
  if (campaign.options().contains(name)) return campaign.options().at(name);
  const OptionSpecs& specs = campaign.task().campaign_options();
  const auto spec = std::ranges::find(specs, name, &v1::OptionSpec::name);
  return spec == specs.end() ? v1::OptionValue::default_instance()
                             : spec->default_value();
}

Json OptionsToJson(const OptionValues& values) {
  Json json = Json::object();
  for (const auto& [name, value] : Sorted(values)) {
    json[name] = value.has_integer()  ? Json(value.integer())
                 : value.has_number() ? Json(value.number())
                 : value.has_json()   ? JsonOption(value)
                                      : Json(FormatOption(value));
  }
  return json;
}

absl::StatusOr<v1::InputFile> ReadInputFile(const Path& path) {
  v1::InputFile file;
  file.set_name(Printable(path.string()));
  ASSIGN_OR_RETURN(*file.mutable_content(),
                   ReadFile(path, formats::kMaxDocumentBytes));
  return file;
}

}  // namespace temper::spec
