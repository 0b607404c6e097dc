// Texts as hashed words, and the ways in which two can be nearly the same.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace temper::data {

using Words = std::vector<uint32_t>;
using Phrase = std::span<const uint32_t>;

// A text, without case or punctuation.
struct Wording {
  struct Sentence {
    size_t end = 0;  // In `words`.
    bool asks = false;
    bool ends_line = false;
  };

  explicit Wording(std::string_view text);

  Words words;
  std::vector<Sentence> sentences;
};

// Without "hi", "so", "please" and the like at its ends, unless that is all.
Phrase WithoutCourtesy(Phrase phrase);

// Whether the text does no more than thank, or take leave.
bool IsClosing(std::string_view text);

// The same on every machine.
uint64_t HashOf(Phrase phrase);

// Its words and its pairs of neighbouring words, sorted and distinct.
Words FeaturesOf(Phrase phrase);

// How many of the features `a` are in `b`.
size_t CountShared(Phrase a, Phrase b);

// Dice's coefficient of two sets of features.
double Likeness(Phrase a, Phrase b);

// Whether one is the other with a few more words, none of them a number.
bool DiffersByAFewWords(Phrase a, Phrase b);

bool HaveTheSameNumbers(Phrase a, Phrase b);

}  // namespace temper::data
