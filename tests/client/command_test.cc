#include "client/commands/shared_flags.h"
#include "client/completion.h"
#include "tests/support/testing.h"

namespace temper::client {
namespace {

std::string greeted;

absl::Status Greet(const PrFlags& flags) {
  greeted = absl::StrCat(flags.pr, flags.json ? " as JSON" : "");
  return absl::OkStatus();
}

const Command kGreetCommand({"token greet", "Say hello", "token greet 3"},
                            Greet);

TEST(CommandTest, OneConstantAddsACommandAndJsonMayComeBeforeOrAfterIt) {
  for (const auto& [line, expected] :
       {std::pair("token greet 3", "3"),
        std::pair("token greet 4 --json", "4 as JSON"),
        std::pair("--json token greet 5", "5 as JSON")}) {
    CLI::App app;
    OutputFormat format;
    Command::Action chosen;
    Command::AddAll(app, format, chosen);
    app.parse(line, /*program_name_included=*/false);
    ASSERT_OK(chosen(format));
    EXPECT_EQ(greeted, expected);
  }
}

TEST(CompletionTest, ItOffersTheCommandsOrFlagsThatMayFollow) {
  const Vocabulary root{
      "temper",
      {"--json"},
      {{"board", {"--watch", "--split"}}, {"backup"}, {"up"}}};
  EXPECT_EQ(Completions(root, {"b"}), "board\nbackup\n");
  EXPECT_EQ(Completions(root, {"board", "--w"}), "--watch\n");
  EXPECT_THAT(CompletionScript("csh"), IsRefused("bash, zsh or fish"));
}

}  // namespace
}  // namespace temper::client
