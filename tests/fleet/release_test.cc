// What programs written against the last release may rely on. The fixture lists
// its commands and flags, the JSON fields of one whole search, and recipes'
// hashes.
#include <set>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/home.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

// Paths such as ".rows[].estimate".
void CollectFields(const Json& json, const std::string& path,
                   std::set<std::string>& fields) {
  fields.insert(path);
  if (!json.is_structured()) return;
  for (const auto& [key, value] : json.items()) {
    CollectFields(value,
                  json.is_array() ? path + "[]" : absl::StrCat(path, ".", key),
                  fields);
  }
}

class ReleaseTest : public Fleet {
 protected:
  const Json release_ =
      ReadJsonObject(FixturePath("release-a90963a/interface.json")).value();
};

TEST_F(ReleaseTest, EveryCommandAndFlagIsStillThere) {
  ASSERT_GT(release_["flags"].size(), 50U);
  for (const auto& [command, flags] : release_["flags"].items()) {
    SCOPED_TRACE(command);
    std::vector<std::string> words = absl::StrSplit(command, ' ');
    words.emplace_back("--help");
    const std::string help = Temper(words).out;
    EXPECT_THAT(help, testing::HasSubstr("temper " + command + " [OPTIONS]"));
    for (const std::string flag : flags) {
      EXPECT_THAT(help, testing::ContainsRegex("[ ,]" + flag + "[ ,\n]"));
    }
  }
}

TEST_F(ReleaseTest, RecipesKeepTheirHashes) {
  ASSERT_GT(release_["hashes"].size(), 20U);
  folder_.Write("talk.jsonl", R"({"prompt": "say tea", "completion": "tea"})");
  folder_.Write("train.py", "pass\n");
  for (const auto& [recipe, hash] : release_["hashes"].items()) {
    EXPECT_EQ(Temper({"check", folder_.Write("r.yaml", recipe), "--json"})
                  .json()["hash"],
              hash)
        << recipe;
  }
}

TEST_F(ReleaseTest, EveryJsonFieldIsStillThere) {
  for (const auto& [name, content] : release_["files"].items()) {
    folder_.Write(name, content.get<std::string>());
  }
  const auto up =
      Spawn({"temper", "up", "--port", "0", "--http-port", "0"}, "up");
  ASSERT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
  ASSERT_GT(release_["fields"].size(), 40U);
  for (const auto& [line, fields] : release_["fields"].items()) {
    SCOPED_TRACE(line);
    std::vector<std::string> words = absl::StrSplit(line + " --json", ' ');
    for (std::string& word : words) {
      word = absl::StrReplaceAll(word, {{"./", folder_.path().string() + "/"}});
    }
    const Output output = Temper(words);
    ASSERT_EQ(output.code, 0) << output.errors;
    std::set<std::string> found;
    CollectFields(output.json(), "", found);
    for (const std::string_view field :
         absl::StrSplit(fields.get_ref<const std::string&>(), ' ')) {
      EXPECT_TRUE(found.contains(std::string(field))) << field;
    }
  }
}

}  // namespace
}  // namespace temper
