// Shows the reference suite what the runner's parts compute. Reads one JSON
// request on standard input, and writes one JSON answer.
#include <iostream>

#include "absl/time/clock.h"
#include "common/input/campaign_file.h"
#include "common/input/recipe_file.h"
#include "common/input/task_options.h"
#include "common/json_file.h"
#include "common/run_folder.h"
#include "common/seeds.h"
#include "common/status.h"
#include "worker/model/decoder.h"
#include "worker/model/hub.h"
#include "worker/model/tensor_file.h"
#include "worker/ops/tensors.h"
#include "worker/ranks/collective.h"
#include "worker/score/quiz.h"
#include "worker/score/thurstone.h"
#include "worker/tasks/matching_game/setup.h"

namespace temper {
namespace {

Json ToJson(const Sequence& sequence) {
  return {{"tokens", sequence.tokens}, {"first_target", sequence.first_target}};
}

absl::StatusOr<Json> Text(const Json& request) {
  ASSIGN_OR_RETURN(const auto encoder, RowEncoder::Load(request["model"]));
  Json answers;
  for (const std::string text : request["texts"]) {
    const Tokenizer& tokenizer = encoder.tokenizer();
    const std::vector<Message> chat = {{"system", "Be brief."},
                                       {"user", text},
                                       {"assistant", "Yes."},
                                       {"user", "Why?"}};
    const std::string answer = request["answer"];
    answers.push_back(
        {{"ids", tokenizer.Encode(text, true).value()},
         {"rendered", tokenizer.Render(chat, true).value()},
         {"prompt", encoder.Prompt(text).value()},
         {"chat", ToJson(encoder.Encode({"chat", text, answer}).value())},
         {"plain", ToJson(encoder.Encode({"plain", text, answer}).value())},
         {"candidate", ToJson(encoder.Candidates(text, {answer}).value()[0])}});
  }
  return answers;
}

// All the sequences go through one tree. Their logits are written one under
// another, as a tensor.
absl::StatusOr<Json> WriteLogits(const Json& request) {
  ASSIGN_OR_RETURN(const Weights weights,
                   Weights::Load(request["model"], {}, IgnoreProgress));
  std::vector<Sequence> sequences;
  for (const Json& tokens : request["sequences"]) {
    sequences.push_back({tokens, 1});
    sequences.back().tokens.push_back(0);
  }
  PrefixTree tree = PackTrees(sequences, 1 << 20)[0];
  std::ranges::stable_sort(tree.targets, {}, &PrefixTree::Target::sequence);
  std::vector<int64_t> rows(tree.targets.size());
  std::ranges::transform(tree.targets, rows.begin(), &PrefixTree::Target::read);
  at::Tensor logits = Logits(weights, tree).index_select(0, ToTensor(rows));
  RETURN_IF_ERROR(WriteTensors(
      request["out"],
      {{"logits", logits.sizes().vec(), at::kFloat, [&] { return logits; }}}));
  return Json();
}

absl::StatusOr<Json> Fit(const Json& request) {
  std::vector<Comparison> comparisons;
  for (const Json& row : request["comparisons"]) {
    comparisons.push_back({row[0], row[1], row[2]});
  }
  ASSIGN_OR_RETURN(const auto utilities,
                   FitUtilities(request["items"], comparisons));
  return Json{{"decisiveness", Decisiveness(utilities)}};
}

// What the scorer asks in the run whose files are in `model`.
absl::StatusOr<Json> Questions(const Json& request) {
  const Path folder = request["model"];
  v1::Job job;
  RETURN_IF_ERROR(ReadMessage(folder / kJobFile, job));
  ASSIGN_OR_RETURN(
      const auto setup,
      GameSetup::Draw({job.campaign(), job.recipe(), job.attachments(), folder},
                      {false, job.seeds().topology(), job.seeds().split()}));
  Json answer = {{"queries", setup.panel.Queries()},
                 {"pairs", setup.panel.pairs},
                 {"fitted", setup.panel.fitted}};
  for (const auto& [name, edges] :
       {std::pair("test", setup.topology.test_edges),
        std::pair("train", setup.topology.train_edges)}) {
    for (const Question& q : setup.Questions(edges)) {
      answer[name].push_back(
          {q.text, setup.groups[q.edge.second].words, q.group});
    }
  }
  return answer;
}

// Writes the public job of a recipe file and a campaign file in `out`.
absl::StatusOr<Json> WriteJob(const Json& request) {
  v1::Job job;
  ASSIGN_OR_RETURN(const auto campaign, ReadInputFile(request["campaign"]));
  ASSIGN_OR_RETURN(*job.mutable_campaign(),
                   ParseCampaign(campaign, BuiltInTasks(), absl::Now()));
  ASSIGN_OR_RETURN(const auto recipe, ReadInputFile(request["recipe"]));
  ASSIGN_OR_RETURN(*job.mutable_recipe(),
                   ParseRecipe(recipe, {}, job.campaign()));
  job.set_split(v1::SPLIT_PUBLIC);
  *job.mutable_seeds() = DeriveSeeds("", v1::SPLIT_PUBLIC, 0);
  RETURN_IF_ERROR(WriteMessage(Path(request["out"]) / kJobFile, job));
  return Json();
}

absl::StatusOr<Json> Turns(const Json& request) {
  ASSIGN_OR_RETURN(const auto encoder, RowEncoder::Load(request["model"]));
  ASSIGN_OR_RETURN(const Sequence sequence,
                   encoder.Encode(RowFrom(request).As("chat")));
  return Json{{"tokens", sequence.tokens}, {"untrained", sequence.untrained}};
}

absl::StatusOr<Json> Ask(const Json& request) {
  ASSIGN_OR_RETURN(const Quiz quiz, ReadQuiz(request["file"]));
  ASSIGN_OR_RETURN(const auto encoder, RowEncoder::Load(request["model"]));
  const auto ranks = SingleRank();
  ASSIGN_OR_RETURN(const Readout model,
                   Readout::Load(request["model"], {}, *ranks, IgnoreProgress));
  ASSIGN_OR_RETURN(const Marks marks,
                   AskQuiz(quiz, {request["tokens"]}, encoder, model));
  return Json{{"odds", marks.odds}, {"replies", marks.replies}};
}

absl::StatusOr<Json> Fetch(const Json& request) {
  ASSIGN_OR_RETURN(const Snapshot snapshot,
                   FetchFromHub(HubOptions::FromEnvironment(), request["model"],
                                "", Need::kWeights, IgnoreProgress));
  return Json(snapshot.folder.string());
}

}  // namespace
}  // namespace temper

int main() {
  const temper::Json request = temper::Json::parse(std::cin);
  const std::map<std::string, decltype(&temper::Fit)> probes = {
      {"text", temper::Text},    {"logits", temper::WriteLogits},
      {"fit", temper::Fit},      {"questions", temper::Questions},
      {"job", temper::WriteJob}, {"fetch", temper::Fetch},
      {"turns", temper::Turns},  {"ask", temper::Ask}};
  const auto answer = probes.at(request["probe"])(request);
  if (answer.ok()) std::cout << temper::DumpJson(*answer);
  return temper::ReportExit("temper-probe", answer.status());
}
