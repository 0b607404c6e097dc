// The commands that ask questions of a campaign, on made-up scores whose truth
// is known.
#include "absl/strings/str_split.h"
#include "common/formats/csv.h"
#include "tests/daemons/puppet_fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;
using testing::Not;

class ResearchTest : public PuppetFleet {
 protected:
  ResearchTest() {
    Start("{replicate_share: 0, deadline: 10h}");
    worker_ = StartWorker();
  }

  std::unique_ptr<Subprocess> worker_;
  const Path noisy_ =
      folder_.Write("noisy.yaml", "{lr: 0.3, steps: 1, weight_decay: 0.01}");
};

TEST_F(ResearchTest, AFactorialSweepRecoversItsPlantedEffects) {
  const std::vector<std::string> sweep = {
      "sweep",       noisy_,         "--vary", "lr=0.3,0.5",
      "--vary",      "l2_sp=0, 0.1", "--vary", "modules=[mlp, norms],all",
      "--factorial", "--runs",       "4",      "--wait",
      "--json"};
  const Json first = Temper(sweep).json();
  ASSERT_EQ(first["prs"].size(), 8U);
  EXPECT_EQ(Temper(sweep).json(), first);
  EXPECT_EQ(PrNow(8).recipe().title(), "noisy: lr=0.5 l2_sp=0.1 modules=all");
  const Json analysis = Temper({"analyze", "--json"}).json();
  EXPECT_EQ(analysis["seeds"], 4);
  const double planted[] = {0.2, 0.1, 0, 0, 0, 0, 0};
  for (int i = 0; i < 7; ++i) {
    EXPECT_NEAR(analysis["effects"][i]["effect"].get<double>(), planted[i],
                0.03)
        << i;
  }
  EXPECT_THAT(Temper({"analyze"}).out,
              testing::ContainsRegex("lr 0.3 → 0.5 [^\n]* clear"));
}

TEST_F(ResearchTest, ASweepIsCheckedWholeAndARandomOneGivesItsSlope) {
  EXPECT_THAT(Temper({"sweep", noisy_, "--vary", "lr=0.1,fast"}).errors,
              HasSubstr("fast"));
  EXPECT_TRUE(Admin().ListPrs("")->empty());
  ASSERT_EQ(Temper({"sweep", noisy_, "--vary", "lr=0.2..0.8", "--vary",
                    "steps=1..100", "--random", "12", "--wait"})
                .code,
            0);
  EXPECT_NEAR(Temper({"analyze", "--json"})
                  .json()["effects"][0]["effect"]
                  .get<double>(),
              0.6, 0.1);
}

TEST_F(ResearchTest, AnalyzeNeedsNoStudyToSayWhatMattered) {
  EXPECT_THAT(Temper({"analyze"}).errors, HasSubstr("it takes 5 runs"));
  for (int i = 0; i < 10; ++i) {
    Submit(
        absl::StrCat("{lr: ", 0.2 + 0.06 * i, ", steps: ", 1 + i * 7 % 10, "}"),
        {"--wait"});
  }
  const Json found = Temper({"analyze", "--json"}).json()["importance"];
  EXPECT_EQ(found[0]["setting"], "lr");
  EXPECT_EQ(found[0]["direction"], "rises");
  EXPECT_NEAR(found[0]["effect"].get<double>(), 0.54, 0.05);
  EXPECT_EQ(found[1]["verdict"], "unclear");
}

TEST_F(ResearchTest, AnalyzeReadsATableWithNoServer) {
  KillCoordinator();
  const Path table = folder_.Write(
      "runs.csv", "x,err\n1,0.9\n2,0.8\n3,\n4,0.6\n5,0.5\n6,0.4\n7,0.3\n");
  const Json json = Temper({"analyze", "--file", table, "--metric", "err",
                            "--lower-is-better", "--json"})
                        .json();
  EXPECT_EQ(json["importance"][0]["best"], "7");
  EXPECT_TRUE(json["rows"][2]["score"].is_null());
  EXPECT_NEAR(json["rows"][2]["estimate"].get<double>(), 0.7, 0.03);
}

TEST_F(ResearchTest, CompareSaysWhatItsIntervalCovers) {
  Submit("{lr: 0.3, steps: 1}", {"--wait"});
  Submit("{lr: 0.5, steps: 2, weight_decay: 0.004}", {"--wait"});
  const Json items = Temper({"compare", "1", "2", "--json"}).json();
  EXPECT_NEAR(items["difference"].get<double>(),
              PrNow(2).runs(1).outcome().score() - 0.3, 1e-9);
  EXPECT_EQ(items["pairs"], 4);
  EXPECT_THAT(Temper({"compare", "1", "2"}).out,
              HasSubstr("covers only the choice of questions"));
  for (const char* pr : {"1", "2"}) {
    ASSERT_EQ(Temper({"replicate", pr, "--runs", "7", "--wait"}).code, 0);
  }
  EXPECT_THAT(
      Temper({"compare", "2", "1"}).out,
      testing::ContainsRegex(
          "PR 1 is worse than PR 2.*8 paired replicates.*training noise too"));
}

TEST_F(ResearchTest, CompareMatchesFilesByIdAndNeedsNoServer) {
  KillCoordinator();
  const Path a = folder_.Write("a.csv", "id;score\nq1;10\nq2;20\nq3;30\n");
  const Path b =
      folder_.Write("b.csv", "score,id\n35.5,q3\n15,q1\n24.5,q2\n99,q4\n");
  EXPECT_THAT(Temper({"compare", "--files", a, b}).errors,
              HasSubstr("b.csv has 1 id that the other lacks, such as 'q4'"));
  const Json json =
      Temper({"compare", "--files", a, b, "--shared-only", "--json"}).json();
  EXPECT_EQ(json["difference"], 5);
  EXPECT_EQ(json["verdict"], "better");
}

TEST_F(ResearchTest, AHypothesisCountsOnlyLaterRunsAndIsSupersededInTheOpen) {
  Submit("{lr: 0.5, steps: 1}", {"--runs", "2", "--wait"});
  const auto rule = [&](const char* gain) {
    return folder_.Write(
        "rule.yaml",
        absl::StrCat(
            "statement: It helps\narms: {high: 1, low: noisy.yaml}\nseeds: "
            "3\nconfirm: high.score > low.score + ",
            gain, "\nfalsify: high.score < low.score + 0.3"));
  };
  ASSERT_EQ(Temper({"campaign", "pause"}).code, 0);
  EXPECT_EQ(Temper({"hypothesis", "register", rule("0.4"), "--json"})
                .json()["verdict"],
            "INCOMPLETE");
  ASSERT_EQ(Temper({"campaign", "resume"}).code, 0);
  EXPECT_EQ(
      Temper({"hypothesis", "show", "1", "--wait", "--json"}).json()["verdict"],
      "FALSIFY");
  EXPECT_EQ(PrNow(1).runs(3).replicate(), 2);
  EXPECT_THAT(
      Temper({"hypothesis", "supersede", "1", rule("0.1"), "--wait"}).out,
      testing::ContainsRegex(
          "supersedes hypothesis 1.*met by 3 of 3 seeds.*INCONCLUSIVE"));
  EXPECT_EQ(PrNow(1).runs_size(), 9);
  EXPECT_THAT(Temper({"hypothesis", "show"}).out,
              HasSubstr("FALSIFY (superseded by hypothesis 2)"));
}

TEST_F(ResearchTest, CalibrateFindsChanceAndTheNoise) {
  const Json found =
      Temper({"calibrate", noisy_, "--runs", "30", "--json"}).json();
  EXPECT_EQ(found["chance"], 0.25);
  EXPECT_NEAR(found["noise"].get<double>(), 0.01, 0.007);
  EXPECT_GT(found["detectable_one_run"], found["detectable_final"]);
  EXPECT_NEAR(found["prs_before_deadline"].get<double>(),
              10 * found["prs_an_hour"].get<double>(), 1000);
  EXPECT_EQ(found["slots"], 1);
}

TEST_F(ResearchTest, AFinalIsReportedAndUnsealedWithEveryTitleAsText) {
  Submit(
      R"x({lr: 0.8, steps: 1, title: "=A1 </script><b>\"x\"|\e[2J\n[a](b)"})x");
  Submit("{lr: 0.4, steps: 1}");
  Submit("{lr: 0.4, steps: 2, idea: diverge}");
  const Path out = folder_.path() / "published";
  EXPECT_THAT(Temper({"campaign", "unseal", "--out", out}).errors,
              HasSubstr("has not ended"));
  EXPECT_EQ(Temper({"campaign", "close", "--wait", "--json"})
                .json()["verdicts"][0]["winner"],
            1);
  EXPECT_THAT(Temper({"submit", noisy_, "--wait"}).errors,
              HasSubstr("post-hoc"));

  ASSERT_EQ(Temper({"report", folder_.path() / "report.html"}).code, 0);
  const std::string html = *ReadFile(folder_.path() / "report.html");
  EXPECT_THAT(html, testing::AllOf(HasSubstr("clear winner"),
                                   HasSubstr("&lt;/script&gt;&lt;b&gt;"),
                                   Not(HasSubstr("<b>"))));
  EXPECT_THAT(Temper({"report", "--format", "md"}).out,
              HasSubstr(R"x(\</script\>\<b\>"x"\|�\[2J \[a\](b))x"));
  const auto rows =
      formats::ParseCsv(Temper({"report", "--format", "csv"}).out, ',').value();
  ASSERT_EQ(rows.size(), 5U);
  EXPECT_EQ(rows[1].cells[1], "'=A1 </script><b>\"x\"|�[2J [a](b)");
  EXPECT_EQ(rows[3].cells[4], "public run failed: nan");
  EXPECT_THAT(HttpGet(Url("/metrics")).body,
              HasSubstr(R"x(title="=A1 </script><b>\"x\"|�[2J [a](b)"} 1)x"));
  const Json how = Temper({"report", "--json"}).json()["reproduce"][0];
  EXPECT_EQ(Temper({"check", folder_.Write("again.json", how["recipe"].dump()),
                    "--json"})
                .json()["hash"],
            PrNow(1).hash());

  ASSERT_EQ(Temper({"campaign", "unseal", "--out", out}).code, 0);
  const std::string log =
      Temper({"logs", "1", "--split", "sealed", "--topology", "5"}).out;
  int sealed = 0;
  const std::string lines = *ReadFile(out / "runs.jsonl");
  for (const std::string_view line :
       absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    const Json run = ParseJsonObject(line, "").value();
    if (run["split"] != "sealed" || run["replicate"] != 4) continue;
    ++sealed;
    EXPECT_EQ(log,
              "seed " + run["seeds"]["topology"].get<std::string>() + "\n");
    EXPECT_EQ(run["items"]["test_acc"].size(), 4U);
  }
  EXPECT_EQ(sealed, 2);
}

}  // namespace
}  // namespace temper
