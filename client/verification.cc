#include "client/verification.h"

#include "common/base/checksums.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/tool.h"
#include "common/run/cache.h"
#include "common/run/data_files.h"
#include "common/run/run_folder.h"

namespace temper::client {
namespace {

absl::StatusOr<Json> AskCoordinatorToVerify() {
  ASSIGN_OR_RETURN(
      const std::string out,
      RunTool({.command = {SiblingProgram("temper-coordinator"), "--verify"},
               .timeout = absl::InfiniteDuration()}));
  return ParseJsonObject(out, "temper-coordinator --verify");
}

VerifiedPart VerifyStore() {
  if (!Exists(HomeFolder() / kStoreFolder)) {
    return {"store", "there is none in " + HomeFolder().string()};
  }
  const absl::StatusOr<Json> found = AskCoordinatorToVerify();
  if (!found.ok()) {
    return {"store", "", {std::string(found.status().message())}};
  }
  const auto weights_of = [&](const char* key, const char* verdict) {
    const int count = found->at(key);
    return count == 0 ? ""
                      : absl::StrCat("; the weights of ", Count(count, "PR"),
                                     " ", verdict);
  };
  return {
      "store",
      absl::StrCat("the records of ",
                   Count(found->at("runs").get<int>(), "run"), " are whole",
                   weights_of("weights_checked", "match their checksums"),
                   weights_of("weights_without_checksums", "have no checksums"),
                   weights_of("weights_absent", "were pruned or deleted")),
      found->at("damage").get<std::vector<std::string>>()};
}

VerifiedPart VerifySpools() {
  VerifiedPart part{"spools"};
  const Path work = HomeFolder() / kWorkFolder;
  int results = 0;
  for (const std::string& worker : ListFolder(work)) {
    for (const std::string& attempt : ListFolder(work / worker)) {
      const Path list = work / worker / attempt / run::kSpoolChecksumsFile;
      if (!Exists(list)) continue;
      ++results;
      const auto expected = ReadChecksums(list);
      const absl::Status checked =
          expected.ok() ? CheckFiles(list.parent_path(), *expected)
                        : expected.status();
      // A running worker removes a spool once it is delivered.
      if (checked.ok() || !Exists(list)) continue;
      part.damage.push_back(absl::StrCat(list.parent_path().string(), ": ",
                                         checked.message(),
                                         "; that run will be repeated"));
    }
  }
  part.summary = Count(results, "result") + " waiting to be delivered";
  return part;
}

VerifiedPart VerifyCache() {
  VerifiedPart part{"cached files",
                    "all in " + CacheFolder().string() + " are whole"};
  for (const Path& path : run::DamagedData(CacheFolder())) {
    part.damage.push_back(path.string() +
                          " is damaged; it is fetched again when next needed");
  }
  for (const std::string& line : run::DamagedCacheFiles(CacheFolder())) {
    part.damage.push_back(line + "; it is made again when next needed");
  }
  return part;
}

}  // namespace

std::vector<VerifiedPart> VerifyThisMachine() {
  return {VerifyStore(), VerifySpools(), VerifyCache()};
}

}  // namespace temper::client
