#include "worker/runner/data/wording.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "worker/runner/text/words.h"

namespace temper::data {
namespace {

constexpr size_t kMostAddedWords = 3;

// SplitMix64's finalizer.
constexpr uint64_t Mixed(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// The lowest bit marks a word with a digit in it.
uint32_t HashOfWord(std::string_view word) {
  uint64_t hash = 0;
  bool has_digit = false;
  for (const char byte : word) {
    hash = (hash + static_cast<uint8_t>(byte)) * 0x9E3779B97F4A7C15;
    has_digit |= absl::ascii_isdigit(byte);
  }
  return Mixed(hash) << 1 | uint32_t{has_digit};
}

bool IsNumeral(uint32_t word) { return word % 2 == 1; }

absl::flat_hash_set<uint32_t> Vocabulary(std::string_view text) {
  const Words words = Wording(text).words;
  return {words.begin(), words.end()};
}

// The length of the mark at the start of `rest` that ends a sentence, or 0.
size_t SentenceEnd(std::string_view rest) {
  switch (rest[0]) {
    case '\n':
      return 1;
    case '.':
    case '!':
    case ':':
      return rest.size() == 1 || absl::ascii_isspace(rest[1]) ? 1 : 0;
    case '?':
      return 1;
    default:
      if (absl::ascii_isascii(rest[0])) return 0;
      return rest.starts_with("。") || rest.starts_with("？") ||
                     rest.starts_with("！")
                 ? 3
                 : 0;
  }
}

}  // namespace

Wording::Wording(std::string_view text) {
  while (!text.empty()) {
    size_t length = 0;
    size_t mark = 0;
    while (length < text.size() &&
           (mark = SentenceEnd(text.substr(length))) == 0) {
      ++length;
    }
    const size_t before = words.size();
    text::ForEachWord(text.substr(0, length), [&](std::string_view word) {
      words.push_back(HashOfWord(word));
    });
    if (words.size() > before) sentences.push_back({words.size()});
    const std::string_view end = text.substr(length, mark);
    text.remove_prefix(length + mark);
    if (sentences.empty()) continue;
    sentences.back().asks |= end == "?" || end == "？";
    sentences.back().ends_line |= end == "\n" || text.empty();
  }
}

Phrase WithoutCourtesy(Phrase phrase) {
  static const auto* const courtesy =
      new auto(Vocabulary("hi hello hey so well ok okay please pls thanks"));
  Phrase rest = phrase;
  while (!rest.empty() && courtesy->contains(rest.front())) {
    rest = rest.subspan(1);
  }
  while (!rest.empty() && courtesy->contains(rest.back())) {
    rest = rest.first(rest.size() - 1);
  }
  return rest.empty() ? phrase : rest;
}

bool IsClosing(std::string_view text) {
  static const auto* const closing = new auto(
      Vocabulary("thanks thank thx ty cheers bye goodbye merci gracias danke"));
  static const auto* const filler = new auto(
      Vocabulary("a again all and appreciate awesome beaucoup brilliant cool "
                 "day for good got great have help helped helpful "
                 "helps i is it lot many much muchas nice now ok okay perfect "
                 "really s see so that the this very was you your"));
  const Words words = Wording(text).words;
  return std::ranges::any_of(
             words, [](uint32_t word) { return closing->contains(word); }) &&
         std::ranges::all_of(words, [](uint32_t word) {
           return closing->contains(word) || filler->contains(word);
         });
}

uint64_t HashOf(Phrase phrase) {
  uint64_t hash = 0;
  for (const uint32_t word : phrase) hash = (hash + word) * 0x9E3779B97F4A7C15;
  return Mixed(hash);
}

Words FeaturesOf(Phrase phrase) {
  Words features(phrase.begin(), phrase.end());
  for (size_t i = 1; i < phrase.size(); ++i) {
    features.push_back(HashOf(phrase.subspan(i - 1, 2)));
  }
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return features;
}

size_t CountShared(Phrase a, Phrase b) {
  return std::ranges::count_if(a, [&](uint32_t feature) {
    return std::ranges::binary_search(b, feature);
  });
}

double Likeness(Phrase a, Phrase b) {
  return 2.0 * CountShared(a, b) / std::max<size_t>(a.size() + b.size(), 1);
}

bool DiffersByAFewWords(Phrase a, Phrase b) {
  if (a.size() > b.size()) std::swap(a, b);
  if (b.size() - a.size() > std::min(kMostAddedWords, a.size() / 2)) {
    return false;
  }
  size_t found = 0;
  for (const uint32_t word : b) {
    if (found < a.size() && word == a[found]) {
      ++found;
    } else if (IsNumeral(word)) {
      return false;
    }
  }
  return found == a.size();
}

bool HaveTheSameNumbers(Phrase a, Phrase b) {
  return std::ranges::equal(a | std::views::filter(IsNumeral),
                            b | std::views::filter(IsNumeral));
}

}  // namespace temper::data
