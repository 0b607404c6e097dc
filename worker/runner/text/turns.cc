// RowEncoder's encoding of multi-turn chats.
#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "worker/runner/text/rows.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::text {
namespace {

constexpr std::string_view kMarker = "Temper-reply-marker";

}  // namespace

absl::StatusOr<Sequence> RowEncoder::EncodeTurns(
    const std::vector<Message>& messages, bool chat) const {
  // Render with a marker in place of each reply, to locate the replies whatever
  // the template puts around them. Some templates treat the last turn
  // differently.
  std::vector<Message> marked = messages;
  std::vector<std::string_view> replies;
  std::string frame;
  for (size_t i = 0; i < marked.size(); ++i) {
    const bool reply = marked[i].role == "assistant";
    if (reply) {
      replies.push_back(messages[i].content);
      marked[i].content = kMarker;
    }
    absl::StrAppend(&frame,
                    i == 0  ? ""
                    : reply ? " "
                            : "\n",
                    marked[i].content);
  }
  if (chat) {
    ASSIGN_OR_RETURN(frame, tokenizer_.Render(marked, false));
  }
  const std::vector<std::string_view> between = absl::StrSplit(frame, kMarker);
  if (between.size() != replies.size() + 1) {
    return BadInput(
        "the model's chat template leaves out some of the assistant's turns");
  }

  std::string text;
  std::vector<std::pair<size_t, size_t>>
      spans;  // In bytes: each reply, with what ends its turn.
  for (size_t i = 0; i < replies.size(); ++i) {
    text += between[i];
    const size_t begin =
        text.size() -
        (chat && text.ends_with(before_reply_) ? before_reply_.size() : 0);
    text += replies[i];
    spans.emplace_back(begin, text.size());
  }
  text += between.back();
  Sequence sequence;
  ASSIGN_OR_RETURN(sequence.tokens, Spell(text, !chat));
  ASSIGN_OR_RETURN(const std::vector<int32_t> ends,
                   tokenizer_.Ends(text, !chat));
  sequence.untrained.assign(ends.size(), true);
  size_t at = 0;
  for (const auto& [begin, end] : spans) {
    const auto within = [&](size_t limit) {
      return at < ends.size() && std::cmp_less_equal(ends[at], limit);
    };
    // A token that spans the boundary belongs to the reply.
    while (within(begin)) ++at;
    const size_t first = at;
    while (within(end)) ++at;
    size_t last = 0;
    for (; chat && within(end + after_reply_.size()); ++at) {
      if (tokenizer_.IsSpecial(sequence.tokens[at])) last = at + 1;
    }
    // What follows the end-of-turn token is never generated.
    if (last != 0) at = last;
    std::fill(sequence.untrained.begin() + first,
              sequence.untrained.begin() + at, false);
  }
  sequence.untrained[0] = true;  // Nothing comes before it.
  sequence.tokens.resize(at);
  sequence.untrained.resize(at);
  if (sequence.targets() <= 0) {
    return BadInput("the assistant's turns have no token to predict");
  }
  return sequence;
}

}  // namespace temper::text
