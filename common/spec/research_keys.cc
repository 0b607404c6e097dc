#include "common/spec/research_keys.h"

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/git_repository.h"
#include "common/base/home.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/formats/fields.h"
#include "common/formats/values.h"
#include "common/spec/committed_recipe.h"
#include "common/spec/sandbox_keys.h"
#include "common/spec/trainer.h"

namespace temper::spec {
namespace {

constexpr size_t kMaxIdeas = 100;
constexpr size_t kMaxDescriptionBytes = 2000;
constexpr const char* kGitHubApi = "https://api.github.com";

formats::Field SwitchField(const char* name, v1::Watch& watch,
                           void (v1::Watch::*set)(bool)) {
  return {name, [&watch, set](const formats::Node& n) {
            return formats::Then(formats::ReadSwitch(n),
                                 [&](bool on) { (watch.*set)(on); });
          }};
}

absl::Status CompleteIdeas(const v1::Campaign& campaign) {
  std::set<std::string> seen;
  for (const v1::Idea& idea : campaign.ideas()) {
    if (!seen.insert(formats::KeyName(idea.name())).second) {
      return BadInput("'", Shorten(Printable(idea.name()), 40),
                      "' is there twice");
    }
    if (formats::KeyName(idea.name()).empty() ||
        idea.name().size() > kMaxTitleBytes ||
        idea.description().size() > kMaxDescriptionBytes ||
        seen.size() > kMaxIdeas) {
      return BadInput("there may be ", kMaxIdeas,
                      ", each with a name of up to ", kMaxTitleBytes,
                      " bytes and a description of up to ",
                      kMaxDescriptionBytes);
    }
  }
  return absl::OkStatus();
}

absl::Status CompleteGitHub(v1::Watch& watch) {
  const std::vector<std::string> names = absl::StrSplit(watch.github(), '/');
  if (names.size() != 2 || !IsPlainName(names[0]) || !IsPlainName(names[1])) {
    return BadInput("`github` must be OWNER/NAME");
  }
  std::string_view api = absl::StripSuffix(watch.github_api(), "/");
  watch.set_github_api(api.empty() ? kGitHubApi : std::string(api));
  api = watch.github_api();
  if (api.starts_with("https://") ||
      (absl::ConsumePrefix(&api, "http://") && !absl::StrContains(api, '@') &&
       IsLoopback(api.substr(0, api.find_first_of(":/"))))) {
    return absl::OkStatus();
  }
  return BadInput(
      "`github_api` is sent a token, so it must start with https://");
}

absl::Status CompleteWatch(v1::Watch& watch) {
  const std::string& url = watch.repository();
  if (url.empty() || url.starts_with('-') || url != Printable(url)) {
    return BadInput("`repository` must be something that git can fetch");
  }
  if (WithoutCredentials(url) != url) {
    return BadInput(
        "everyone can read `repository`, so leave the user and password out of "
        "it; git's credential helpers and SSH keys work");
  }
  if (!watch.has_branch_prefix() && !watch.pulls() && !watch.merge_requests()) {
    return BadInput(
        "say what to watch: `branches: recipes/`, `pulls: true` or "
        "`merge_requests: true`");
  }
  if (watch.branch_prefix().find_first_of(" :*?[\\^~\n") != std::string::npos) {
    return BadInput("`branches` is how their names start, such as recipes/");
  }
  if (watch.path().empty()) watch.set_path(kDefaultRecipePath);
  if (!StaysInside(watch.path())) {
    return BadInput(
        "`path` must lie inside the repository, as recipe.yaml does");
  }
  if (watch.period().seconds() <= 0) watch.mutable_period()->set_seconds(30);
  return watch.github().empty() ? absl::OkStatus() : CompleteGitHub(watch);
}

}  // namespace

absl::Status ReadIdeas(const formats::Node& node, v1::Campaign& campaign) {
  if (node.kind == formats::Node::Kind::kScalar) {
    return node.Error(
        "expected lines of `name: description`, or a list of names");
  }
  for (const formats::Node& entry : node.children) {
    if (node.kind == formats::Node::Kind::kList &&
        entry.kind == formats::Node::Kind::kMap) {
      RETURN_IF_ERROR(ReadIdeas(entry, campaign));
      continue;
    }
    std::string text;
    if (entry.kind != formats::Node::Kind::kNull) {
      ASSIGN_OR_RETURN(text, formats::ReadText(entry, kMaxDescriptionBytes));
    }
    v1::Idea& idea = *campaign.add_ideas();
    idea.set_name(node.kind == formats::Node::Kind::kMap ? entry.key : text);
    if (node.kind == formats::Node::Kind::kMap) idea.set_description(text);
  }
  return absl::OkStatus();
}

absl::Status ReadSandbox(const formats::Node& node, const Path& folder,
                         v1::Campaign& campaign) {
  v1::Sandbox& sandbox = *campaign.mutable_sandbox();
  return ReadSandboxKeys(node, folder, {}, sandbox);
}

absl::Status ReadWatch(const formats::Node& node, const Path& folder,
                       v1::Campaign& campaign) {
  v1::Watch& watch = *campaign.mutable_watch();
  const auto read_branches = [&](const formats::Node& n) {
    return formats::Then(
        formats::ReadText(n, 200), [&](std::string_view prefix) {
          watch.set_branch_prefix(
              absl::StripSuffix(absl::StripPrefix(prefix, "refs/heads/"), "*"));
        });
  };
  RETURN_IF_ERROR(formats::ReadFields(
      node,
      {formats::TextField("repository", watch.mutable_repository(), 4096),
       {"branches", read_branches},
       SwitchField("pulls", watch, &v1::Watch::set_pulls),
       SwitchField("merge_requests", watch, &v1::Watch::set_merge_requests),
       formats::TextField("path", watch.mutable_path(), 255),
       formats::SecondsField("every", watch, &v1::Watch::mutable_period),
       formats::TextField("github", watch.mutable_github(), 200),
       formats::TextField("github_api", watch.mutable_github_api(), 1000)}));
  RETURN_IF_ERROR(formats::RequireField(node, "repository",
                                        "git@github.com:lab/recipes.git"));
  if (!absl::StrContains(watch.repository(), ':')) {
    watch.set_repository(ResolvePath(folder, watch.repository()).string());
  }
  return Annotate(CompleteWatch(watch), node.where);
}

absl::Status CompleteResearch(v1::Campaign& campaign) {
  if (campaign.goal().size() > kMaxDescriptionBytes) {
    return BadInput("goal: the limit is ", kMaxDescriptionBytes, " bytes");
  }
  RETURN_IF_ERROR(Annotate(CompleteIdeas(campaign), "ideas"));
  if (campaign.has_sandbox()) {
    if (!campaign.task().has_base_model()) {
      return BadInput("trainers: ", campaign.task().name(),
                      " has no base model, which a recipe's own trainer needs");
    }
    RETURN_IF_ERROR(Annotate(
        CompleteSandbox(campaign, *campaign.mutable_sandbox()), "trainers"));
  }
  if (!campaign.has_watch()) return absl::OkStatus();
  return Annotate(CompleteWatch(*campaign.mutable_watch()), "git");
}

}  // namespace temper::spec
