#include "worker/runner/experiments/ablation/stories.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/random.h"

namespace temper::experiments::ablation {
namespace {

using Options = std::vector<std::string>;

Options Words(std::string_view text) { return absl::StrSplit(text, ' '); }

}  // namespace

std::string WriteStories(int64_t bytes, Random random) {
  const Options animals = Words(
      "fox hen pig cat dog bear frog mouse goat duck wolf crow hare mole seal "
      "toad");
  const Options things = Words(
      "hat cup key drum boat kite coin rope bell book lamp sock spoon pear "
      "shell stick");
  const Options places = Words(
      "barn hill pond wood cave beach field garden river bridge market tower");
  const Options kinds =
      Words("red big wet new tiny blue soft heavy round green shiny dusty");
  const Options moods = Words("glad sad cross proud sleepy shy brave calm");
  const std::vector<Options> plot = {
      {"A $m $a lived by the $p.", "One day a $a went to the $p.",
       "Near the $p sat a $m $a.", "There was once a $a who loved the $p."},
      {"The $a found a $k $t.", "At the $p the $a saw a $k $t.",
       "The $a had a $t, and the $t was $k.",
       "A $k $t lay in front of the $a."},
      {"Then a $b came to the $p.", "\"What a $k $t,\" said a $b.",
       "A $b wanted the $t too.", "The $a showed the $t to a $b."},
      {"The $b took the $t to the $q.", "The $a and the $b ran to the $q.",
       "\"Give me the $t, $a,\" said the $b.", "The $a gave the $b the $k $t."},
      {"So the $a was $n, and the $b was $m.",
       "Now the $b and the $a share the $t.",
       "The $t was lost, and the $a felt $n.", "The $a went back to the $p."}};
  std::string text;
  while (std::ssize(text) < bytes) {
    const std::vector<int> cast = random.Sample(animals.size(), 2);
    const std::vector<std::pair<std::string, std::string>> words = {
        {"$a", animals[cast[0]]},      {"$b", animals[cast[1]]},
        {"$t", random.Choice(things)}, {"$k", random.Choice(kinds)},
        {"$p", random.Choice(places)}, {"$q", random.Choice(places)},
        {"$m", random.Choice(moods)},  {"$n", random.Choice(moods)}};
    for (const Options& lines : plot) {
      absl::StrAppend(&text, absl::StrReplaceAll(random.Choice(lines), words),
                      &lines == &plot.back() ? "\n" : " ");
    }
  }
  return text;
}

}  // namespace temper::experiments::ablation
