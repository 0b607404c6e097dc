#include "worker/runner/score/damage/suite.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/spec/damage.h"

namespace temper::score::damage {
namespace {

// The base model's side keeps this many tokens at each place. The others count
// as one.
constexpr int kTokensKept = 8;

// KL(base, tuned) over the kept tokens and the rest. It is at most the full KL.
double Divergence(const score::Expectation& base,
                  const score::Expectation& tuned) {
  constexpr double kLeastRest = 1e-6;
  double sum = 0;
  double base_rest = 1;
  double tuned_rest = 1;
  for (size_t i = 0; i < base.log_probs.size(); ++i) {
    sum +=
        std::exp(base.log_probs[i]) * (base.log_probs[i] - tuned.log_probs[i]);
    base_rest -= std::exp(base.log_probs[i]);
    tuned_rest -= std::exp(tuned.log_probs[i]);
  }
  base_rest = std::max(base_rest, kLeastRest);
  return sum +
         base_rest * std::log(base_rest / std::max(tuned_rest, kLeastRest));
}

std::string PlainPrompt(const Prompt& prompt, const std::string& system) {
  std::string text = system.empty() ? "" : system + "\n";
  for (size_t i = 0; i < prompt.turns.size(); ++i) {
    absl::StrAppend(&text, i % 2 == 0 ? "Q: " : "A: ", prompt.turns[i], "\n");
  }
  return text + "A:";
}

}  // namespace

void Baseline::Store(v1::Detail& detail) const {
  auto& items = *detail.mutable_items();
  for (const text::Tokens& reply : replies) {
    items["damage_lengths"].add_values(reply.size());
    for (const int32_t token : reply) items["damage_replies"].add_values(token);
  }
  for (const score::Expectation& expected : expectations) {
    for (const int32_t token : expected.tokens) {
      items["damage_tokens"].add_values(token);
    }
    for (const double value : expected.log_probs) {
      items["damage_log_probs"].add_values(value);
    }
  }
}

absl::StatusOr<Baseline> Baseline::From(const v1::Detail& detail,
                                        size_t prompts) {
  const auto series = [&](const char* name) {
    const auto found = detail.items().find(name);
    return found == detail.items().end()
               ? std::vector<double>()
               : std::vector(found->second.values().begin(),
                             found->second.values().end());
  };
  const std::vector<double> lengths = series("damage_lengths");
  const std::vector<double> replies = series("damage_replies");
  const std::vector<double> tokens = series("damage_tokens");
  const std::vector<double> log_probs = series("damage_log_probs");
  if (lengths.size() != prompts ||
      std::reduce(lengths.begin(), lengths.end()) != replies.size() ||
      tokens.size() != replies.size() * kTokensKept ||
      log_probs.size() != tokens.size()) {
    return absl::DataLossError(
        "the base model's result lacks its side of the damage suite");
  }
  Baseline baseline;
  auto next = replies.begin();
  for (const double length : lengths) {
    baseline.replies.emplace_back(next, next + static_cast<int>(length));
    next += static_cast<int>(length);
  }
  for (int64_t at = 0; at < std::ssize(tokens); at += kTokensKept) {
    // A greedy reply's token is the likeliest.
    baseline.expectations.push_back(
        {log_probs[at],
         {tokens.begin() + at, tokens.begin() + at + kTokensKept},
         {log_probs.begin() + at, log_probs.begin() + at + kTokensKept}});
  }
  return baseline;
}

absl::StatusOr<Suite> Suite::For(const Path& base_model,
                                 const text::ChatOptions& chat,
                                 std::vector<Prompt> prompts) {
  ASSIGN_OR_RETURN(text::Tokenizer tokenizer,
                   text::Tokenizer::Load(base_model, chat));
  Suite suite(std::move(tokenizer));
  suite.prompts_ = std::move(prompts);
  if (!suite.tokenizer_.has_template()) {
    for (const Prompt& prompt : suite.prompts_) {
      ASSIGN_OR_RETURN(
          suite.tokens_.emplace_back(),
          suite.tokenizer_.Encode(PlainPrompt(prompt, chat.system), true));
    }
    return suite;
  }
  ASSIGN_OR_RETURN(const auto encoder,
                   text::RowEncoder::Over(suite.tokenizer_, chat));
  for (const Prompt& prompt : suite.prompts_) {
    text::Row row;
    for (size_t i = 0; i <= prompt.turns.size(); ++i) {
      row.messages.push_back({i % 2 == 0 ? "user" : "assistant",
                              i < prompt.turns.size() ? prompt.turns[i] : ""});
    }
    ASSIGN_OR_RETURN(suite.tokens_.emplace_back(),
                     Annotate(encoder.DirectPrompt(row), "the damage suite"));
  }
  return suite;
}

bool Suite::EndsLine(int32_t token) const {
  return !tokenizer_.has_template() &&
         absl::StrContains(tokenizer_.Decode(token), '\n');
}

score::Reply Suite::ReplyOf(const text::Tokens& tokens) const {
  const bool ended =
      tokenizer_.EndsReply(tokens.back()) || EndsLine(tokens.back());
  const std::string text =
      tokenizer_.DecodeAll({tokens.begin(), tokens.end() - int{ended}});
  return {std::string(absl::StripAsciiWhitespace(text)), tokens, ended};
}

absl::StatusOr<std::vector<text::Tokens>> Suite::Generate(
    const score::Readout& model) const {
  std::vector<text::Sequence> longest(size());
  for (size_t i = 0; i < size(); ++i) {
    longest[i] = WithReply(i, text::Tokens(spec::kDamageReplyTokens));
  }
  RETURN_IF_ERROR(text::CheckLengths(longest, model.max_tokens(),
                                     "prompts of the damage suite"));
  ASSIGN_OR_RETURN(
      const auto replies,
      model.Replies(tokens_, spec::kDamageReplyTokens, tokenizer_,
                    [&](int32_t token) { return EndsLine(token); }));
  std::vector<text::Tokens> tokens(size());
  std::ranges::transform(replies, tokens.begin(), &score::Reply::tokens);
  return tokens;
}

text::Sequence Suite::WithReply(size_t prompt,
                                const text::Tokens& reply) const {
  text::Sequence sequence{tokens_[prompt],
                          static_cast<int>(tokens_[prompt].size())};
  sequence.tokens.insert(sequence.tokens.end(), reply.begin(), reply.end());
  return sequence;
}

std::vector<text::Sequence> Suite::WithReplies(
    const std::vector<text::Tokens>& replies) const {
  std::vector<text::Sequence> sequences(size());
  for (size_t i = 0; i < size(); ++i) sequences[i] = WithReply(i, replies[i]);
  return sequences;
}

absl::StatusOr<Baseline> Suite::AskBase(const score::Readout& base) const {
  Baseline baseline;
  ASSIGN_OR_RETURN(baseline.replies, Generate(base));
  ASSIGN_OR_RETURN(baseline.expectations,
                   base.Expectations(WithReplies(baseline.replies), kTokensKept,
                                     {}, "damage"));
  return baseline;
}

std::vector<Observation> Suite::Unchanged(const Baseline& baseline) const {
  std::vector<Observation> observations(size());
  for (size_t i = 0; i < size(); ++i) {
    const score::Reply reply = ReplyOf(baseline.replies[i]);
    observations[i] = {prompts_[i], reply, reply};
  }
  return observations;
}

absl::StatusOr<std::vector<Observation>> Suite::AskTuned(
    const score::Readout& tuned, const Baseline& baseline) const {
  text::Tokens asked;
  for (const score::Expectation& expected : baseline.expectations) {
    asked.insert(asked.end(), expected.tokens.begin(), expected.tokens.end());
  }
  ASSIGN_OR_RETURN(const auto forced,
                   tuned.Expectations(WithReplies(baseline.replies),
                                      kTokensKept, asked, "damage"));
  ASSIGN_OR_RETURN(const std::vector<text::Tokens> replies, Generate(tuned));
  std::vector<Observation> observations = Unchanged(baseline);
  size_t at = 0;
  for (size_t i = 0; i < size(); ++i) {
    Observation& seen = observations[i];
    seen.after = ReplyOf(replies[i]);
    for (size_t j = 0; j < baseline.replies[i].size(); ++j, ++at) {
      seen.drift += Divergence(baseline.expectations[at], forced[at]) /
                    baseline.replies[i].size();
    }
    if (seen.before.ended) {
      seen.reluctance =
          baseline.expectations[at - 1].target - forced[at - 1].target;
    }
  }
  return observations;
}

absl::Status Suite::ReadWithBase(
    const std::function<absl::StatusOr<score::Readout>()>& load_base,
    std::vector<Observation>& observations) const {
  std::vector<text::Sequence> sequences;
  std::vector<Observation*> changed;
  for (size_t i = 0; i < size(); ++i) {
    Observation& seen = observations[i];
    if (seen.after.tokens == seen.before.tokens) continue;
    changed.push_back(&seen);
    // Up to where they part, each token is the base model's own best.
    sequences.emplace_back(WithReply(i, seen.after.tokens)).first_target +=
        std::ranges::mismatch(seen.after.tokens, seen.before.tokens).in1 -
        seen.after.tokens.begin();
  }
  if (changed.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const score::Readout base, load_base());
  ASSIGN_OR_RETURN(const auto read,
                   base.Expectations(sequences, 1, {}, "damage"));
  auto expected = read.begin();
  for (size_t i = 0; i < changed.size(); ++i) {
    for (int j = 0; j < sequences[i].targets(); ++j, ++expected) {
      changed[i]->surprise = std::max(
          changed[i]->surprise, expected->log_probs[0] - expected->target);
    }
  }
  return absl::OkStatus();
}

}  // namespace temper::score::damage
