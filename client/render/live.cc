#include "client/render/live.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/home.h"
#include "common/base/text.h"

namespace temper::client {

Size TerminalSize(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) {
    return {1 << 20, 1 << 20};
  }
  return {size.ws_col, size.ws_row};
}

LiveDisplay::LiveDisplay()
    : on_terminal_(isatty(STDERR_FILENO) != 0 && Env("TERM") != "dumb") {}

void LiveDisplay::Show(std::string_view frame) {
  if (!on_terminal_) return;
  // A line that wrapped or scrolled away could not be redrawn.
  const Size size = TerminalSize(STDERR_FILENO);
  std::string text = lines_ > 0 ? absl::StrCat("\r\x1b[", lines_, "A") : "";
  lines_ = 0;
  if (!frame.empty()) {
    for (const std::string_view line :
         absl::StrSplit(absl::StripSuffix(frame, "\n"), '\n')) {
      if (lines_ + 1 >= size.lines) break;
      absl::StrAppend(&text, "\x1b[2K", Shorten(Printable(line), size.columns),
                      "\n");
      ++lines_;
    }
  }
  absl::FPrintF(stderr, "%s\x1b[J", text);
}

void LiveDisplay::Milestone(const std::string& subject,
                            const std::string& line) {
  if (on_terminal_ || std::exchange(milestones_[subject], line) == line) return;
  Print(line + "\n");
}

void LiveDisplay::Print(std::string_view text) {
  Show("");
  absl::FPrintF(stderr, "%s", PrintableLines(text));
}

std::string ProgressBar(const v1::Progress& progress) {
  constexpr int kCells = 12;
  if (progress.total() <= 0) {
    return progress.stage().empty() ? "start" : progress.stage();
  }
  std::string text = absl::StrFormat("%-8s ", progress.stage());
  for (int cell = 1; cell <= kCells; ++cell) {
    text += cell * progress.total() <= kCells * progress.done() ? "█" : "░";
  }
  absl::StrAppend(&text, " ", progress.done(), "/", progress.total());
  if (progress.stage() == "download") text += " MiB";
  if (progress.has_loss()) {
    absl::StrAppendFormat(&text, "  loss %.3f", progress.loss());
  }
  return text;
}

}  // namespace temper::client
