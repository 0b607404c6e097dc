// The parts of a question that make it that question.
#pragma once

#include <string>
#include <vector>

#include "worker/runner/data/wording.h"
#include "worker/runner/text/row.h"

namespace temper::data {

struct Question {
  text::Row chat;  // With its reply, or a document.
  std::vector<std::string> answers;
  // Whether its earlier turns are questions too, and not just its context.
  bool every_turn = false;
  // Whether it is another question if it has another answer, as with choices.
  bool needs_answer = false;
};

struct Gist {
  int question = 0;
  Words words;
  std::vector<Words> answers;
  bool needs_answer = false;
  bool of_document = false;
};

// A chat's turns, and their main sentences; a document's pieces. It leaves out
// a part that many of the questions share, unless that is a whole question.
std::vector<Gist> GistsOf(const std::vector<Question>& questions);

// Each turn's text, with any tool calls.
std::vector<Wording> WordingsOf(const std::vector<text::Message>& turns);

// The words of the turns from `first` up to the user's next.
Words ReplyFrom(const std::vector<text::Message>& turns,
                const std::vector<Wording>& wordings, size_t first);

}  // namespace temper::data
