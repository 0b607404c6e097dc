// Generated data sets and families of clones, held to the rule against leaks.
// The test knows each question by a word of its own, and so needs no notion of
// a copy.
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tests/worker/runner/splits/dividing.h"

namespace temper::splits {
namespace {

constexpr int kFacts = 400;
constexpr size_t kNameLetters = 11;

class World {
 public:
  explicit World(int seed) : random_(seed) {
    for (int fact = 0; fact < kFacts; ++fact) {
      const std::string name =
          absl::StrReplaceAll("q" + Babble(random_, 2), {{" ", ""}});
      facts_[name] = fact;
      asked_.push_back(
          absl::StrCat(Babble(random_, 2 + random_.Below(4)), " ", name, " ",
                       Babble(random_, 1 + random_.Below(5)), "?"));
      answers_.push_back(Babble(random_, 1));
    }
  }

  int Below(int n) { return random_.Below(n); }

  // One of the facts from `first` on, or now and then any.
  int Fact(int first, int count) {
    return Below(12) == 0 ? Below(kFacts) : first + Below(count);
  }

  text::Row Chat(int fact) {
    const std::string& asked = asked_[fact];
    const std::string& answer = answers_[fact];
    switch (Below(8)) {
      case 0:
        return ChatOf(
            {"So " + asked.substr(0, asked.size() - 1) + ", please?", answer});
      case 1:
        return ChatOf({absl::AsciiStrToUpper(asked), answer});
      case 2:
        return ChatOf({"Quick question: " + asked, answer});
      case 3:
        return ChatOf({Babble(random_, 6), "Go on.", asked, answer});
      case 4:
        return ChatOf({asked, answer, "Thanks!", "Welcome!"});
      default:
        return ChatOf({asked, answer});
    }
  }

  void AddRows(int count, Rows& rows) {
    for (int i = 0; i < count; ++i) {
      const int fact = Fact(0, kFacts / 2);
      rows.push_back(Below(10) > 0 ? Chat(fact)
                                   : text::Row{.answer = absl::StrCat(
                                                   "# FAQ\n", asked_[fact],
                                                   "\n", answers_[fact])});
    }
  }

  void AddQuestions(int count, score::Quiz& quiz) {
    for (int i = 0; i < count; ++i) {
      quiz.push_back(score::ItemFrom(Chat(Fact(kFacts / 2, kFacts / 2))));
    }
  }

  void NoteFactsIn(const text::Row& row, std::set<int>& facts) const {
    const std::string text = absl::AsciiStrToLower(text::WriteRow(row));
    for (size_t at = text.find(" q"); at != std::string::npos;
         at = text.find(" q", at + 1)) {
      const auto found = facts_.find(text.substr(at + 1, kNameLetters));
      if (found != facts_.end()) facts.insert(found->second);
    }
  }

 private:
  Random random_;
  std::map<std::string, int> facts_;
  std::vector<std::string> asked_;
  std::vector<std::string> answers_;
};

// What a user has, and what became of it.
struct Campaign {
  Rows rows;
  score::Quiz questions;
  Divided divided;
};

void ExpectNoLeak(const World& world, const std::vector<Campaign>& family) {
  std::set<int> exposed;
  std::set<int> secret;
  for (const Campaign& campaign : family) {
    std::set<int> trained;
    for (const text::Row& row : campaign.divided.trained) {
      world.NoteFactsIn(row, trained);
    }
    exposed.insert(trained.begin(), trained.end());
    std::set<int> met = trained;
    for (const auto& [option, quiz] : campaign.divided.splits.quizzes) {
      std::set<int> asked;
      for (const score::QuizItem& item : quiz) {
        world.NoteFactsIn(item.Chat(), asked);
      }
      EXPECT_FALSE(asked.empty());
      for (const int fact : asked) {
        EXPECT_TRUE(met.insert(fact).second) << option << " has " << fact;
      }
      (option == "questions" ? exposed : secret)
          .insert(asked.begin(), asked.end());
    }
  }
  for (const int fact : secret) EXPECT_FALSE(exposed.contains(fact)) << fact;
}

// Changes the campaign's files as a user might, and gives what its clone reads.
Material Change(World& world, Campaign& campaign) {
  Material material{.new_rows = world.Below(2) == 0};
  if (material.new_rows) {
    std::erase_if(campaign.rows,
                  [&](const text::Row&) { return world.Below(6) == 0; });
    world.AddRows(30, campaign.rows);
  }
  if (!campaign.questions.empty() || world.Below(6) == 0) {
    std::erase_if(campaign.questions,
                  [&](const score::QuizItem&) { return world.Below(4) == 0; });
    world.AddQuestions(campaign.questions.empty() ? 60 : 20,
                       campaign.questions);
    material.quizzes["questions"] = campaign.questions;
  } else if (!material.new_rows) {
    material.quizzes = campaign.divided.splits.quizzes;
    material.set_aside = {"questions", "heldout"};
  }
  if (world.Below(4) == 0) {
    world.AddQuestions(20, material.quizzes["sealed"] = {});
  }
  return material;
}

TEST(LeakPropertyTest, NoSecretQuestionIsTrainedOrPublicInAFamilyOfClones) {
  int campaigns = 0;
  int moved = 0;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    Divider divider;
    std::vector<Campaign> family(1);
    world.AddRows(150, family[0].rows);
    Material first;
    if (seed % 2 == 0) {
      world.AddQuestions(60, family[0].questions);
      first.quizzes["questions"] = family[0].questions;
    }
    family[0].divided = divider.Divide(family[0].rows, first).value();
    for (int step = 0; step < 5; ++step) {
      const int original = world.Below(family.size());
      Campaign clone = family[original];
      Material material = Change(world, clone);
      for (const Campaign& other : family) {
        material.relatives.push_back(other.divided.relative);
      }
      std::swap(material.relatives[0], material.relatives[original]);
      const auto divided = divider.Divide(
          material.new_rows ? clone.rows : clone.divided.trained, material);
      if (absl::IsInvalidArgument(divided.status())) continue;
      clone.divided = divided.value();
      moved += clone.divided.splits.overlap.dropped.size() +
               clone.divided.splits.withheld;
      family.push_back(std::move(clone));
    }
    campaigns += family.size();
    ExpectNoLeak(world, family);
  }
  // The rule had work to do, and did not do it by refusing.
  EXPECT_GT(moved, 200);
  EXPECT_GT(campaigns, 220);
}

}  // namespace
}  // namespace temper::splits
