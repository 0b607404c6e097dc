// temper hypothesis ...
#include "client/commands/shared_flags.h"
#include "client/commands/submitting.h"
#include "client/render/table.h"
#include "client/study/evidence.h"
#include "client/study/hypothesis_file.h"
#include "common/spec/task_options.h"

namespace temper::client {
namespace {

const Command kHypothesisCommand(
    {"hypothesis", "Register a decision rule in advance, then test it",
     "hypothesis register rule.yaml", Topic::kSearch});

struct HypothesisFlags : CampaignFlags {
  void AddTo(CLI::App& app) override {
    CampaignFlags::AddTo(app);
    app.add_flag("--wait", wait, "Wait for the verdict");
  }

  int hypothesis = 0;
  bool wait = false;
};

absl::Status ShowOne(const HypothesisFlags& flags, Connection& connection,
                     const std::string& campaign, int number) {
  ASSIGN_OR_RETURN(Json list, ReadHypotheses(connection, campaign, number));
  while (flags.wait && list[0]["verdict"] == "INCOMPLETE") {
    ASSIGN_OR_RETURN(const auto queue, connection.ListQueue());
    ASSIGN_OR_RETURN(list, ReadHypotheses(connection, campaign, number));
    // Its runs may be parked.
    if (queue.total() == 0) break;
    RETURN_IF_ERROR(connection.ListEvents(-1, absl::Seconds(1)).status());
  }
  return Emit(flags, list[0], HypothesisText(list[0]));
}

struct RegisterFlags : HypothesisFlags {
  void AddTo(CLI::App& app) override {
    HypothesisFlags::AddTo(app);
    app.add_option("FILE", file, "A YAML or JSON file")->required();
  }

  std::string file;
};

absl::Status RegisterHypothesis(const RegisterFlags& flags) {
  ASSIGN_OR_RETURN(const v1::InputFile file, spec::ReadInputFile(flags.file));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about, connection.GetCampaign(flags.campaign));
  ASSIGN_OR_RETURN(const HypothesisFile read,
                   ParseHypothesis(file, about.campaign().task()));
  v1::RegisterHypothesisRequest request;
  v1::Hypothesis& hypothesis = *request.mutable_hypothesis() = read.hypothesis;
  hypothesis.set_campaign(about.campaign().name());
  hypothesis.set_supersedes(flags.hypothesis);
  // Every recipe is checked before any is submitted.
  for (const bool check_only : {true, false}) {
    for (v1::Hypothesis::Arm& arm : *hypothesis.mutable_arms()) {
      if (!read.recipes.contains(arm.name())) continue;
      ASSIGN_OR_RETURN(
          auto submission,
          Annotate(MakeSubmission(flags.campaign, read.recipes.at(arm.name())),
                   "arm " + arm.name()));
      submission.set_check_only(check_only);
      ASSIGN_OR_RETURN(const auto reply, connection.Submit(submission));
      arm.set_pr(reply.pr().number());
    }
  }
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::RegisterHypothesisResponse>(request));
  return ShowOne(flags, connection, hypothesis.campaign(),
                 reply.hypothesis().number());
}

const Command kHypothesisRegisterCommand(
    {"hypothesis register", "Freeze a rule and queue its runs",
     "hypothesis register rule.yaml --wait"},
    RegisterHypothesis);

struct SupersedeFlags : RegisterFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("N", hypothesis, "The earlier hypothesis's number")
        ->required()
        ->check(CLI::PositiveNumber.description(""));
    RegisterFlags::AddTo(app);
  }
};

absl::Status Supersede(const SupersedeFlags& flags) {
  return RegisterHypothesis(flags);
}

const Command kHypothesisSupersedeCommand(
    {"hypothesis supersede",
     "Register a revised rule; the earlier one stays on record",
     "hypothesis supersede 1 more-seeds.yaml"},
    Supersede);

struct ShowHypothesisFlags : HypothesisFlags {
  void AddTo(CLI::App& app) override {
    HypothesisFlags::AddTo(app);
    app.add_option("N", hypothesis, "Its number");
  }
};

absl::Status ShowHypothesis(const ShowHypothesisFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  if (flags.hypothesis != 0) {
    return ShowOne(flags, connection, flags.campaign, flags.hypothesis);
  }
  ASSIGN_OR_RETURN(const Json list, ReadHypotheses(connection, flags.campaign));
  Table table({">hypothesis", "verdict", "statement"});
  for (const Json& h : list) {
    table.Add({h["hypothesis"].dump(), VerdictText(h), h["statement"]});
  }
  return Emit(flags, {{"hypotheses", list}},
              list.empty() ? "No hypothesis is registered.\n" : table.Render());
}

const Command kHypothesisShowCommand({"hypothesis show",
                                      "Show one with its evidence, or list all",
                                      "hypothesis show 1"},
                                     ShowHypothesis);

}  // namespace
}  // namespace temper::client
