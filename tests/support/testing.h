// What most tests need.
#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "gmock/gmock.h"
#include "temper/v1/resources.pb.h"

namespace temper {

inline absl::Status GetStatus(absl::Status status) { return status; }
template <typename T>
absl::Status GetStatus(const absl::StatusOr<T>& value) {
  return value.status();
}

#define ASSERT_OK(expression) ASSERT_EQ(GetStatus(expression), absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ(GetStatus(expression), absl::OkStatus())

// INVALID_ARGUMENT with `text` in its message.
MATCHER_P(IsRefused, text, "") {
  const absl::Status status = GetStatus(arg);
  *result_listener << status;
  return absl::IsInvalidArgument(status) &&
         status.message().find(text) != std::string_view::npos;
}

// A new folder, removed with this object.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder() { RemoveAll(path_); }

  const Path& path() const { return path_; }
  // Writes a file in the folder and returns its path.
  Path Write(const std::string& name, std::string_view content) const;

 private:
  Path path_;
};

class FakeClock final : public Clock {
 public:
  absl::Time Now() const override {
    return absl::FromUnixMillis(millis_ + stepped_millis_);
  }
  absl::Time Steady() const override {
    return absl::FromUnixMillis(millis_) - absl::Hours(100'000);
  }
  void Advance(absl::Duration by) { millis_ += absl::ToInt64Milliseconds(by); }
  // Sets the wall clock, while no time passes.
  void Step(absl::Duration by) {
    stepped_millis_ += absl::ToInt64Milliseconds(by);
  }

 private:
  std::atomic<int64_t> stepped_millis_ = 0;
  std::atomic<int64_t> millis_ = 1'800'000'000'000;
};

// A file or folder of tests/fixtures/.
Path FixturePath(std::string_view name);

v1::InputFile FileOf(std::string_view content,
                     const std::string& name = "recipe.yaml");

// A recipe for the default campaign. It must be valid.
v1::Recipe RecipeOf(std::string_view yaml);

// Polls `condition` for up to two minutes. Returns whether it came true.
bool Eventually(const std::function<bool()>& condition);

// A task with no tokens and no base model, where lower is better.
// tests/line_task/ has its code.
v1::TaskSpec LineTaskSpec();

// The values of its option `fault`.
enum class LineFault {
  kNone,
  kSecondRankStalls,
  kSlowSave,
  kSaveThrows,
  kNeedsTwoHalvings,
  kSecondRankIsKilled,
  kSecondRankIsStopped,
  kSecondRankThrowsOnAThread
};

}  // namespace temper
