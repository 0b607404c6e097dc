// Progress, on standard error.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "temper/v1/run.pb.h"

namespace temper::client {

struct Size {
  int columns;
  int lines;
};

// Very large if `fd` is not a terminal.
Size TerminalSize(int fd);

// On a terminal, a frame that is redrawn in place and erased at the end.
// Elsewhere, a line for each milestone.
class LiveDisplay {
 public:
  LiveDisplay();
  ~LiveDisplay() { Show(""); }

  void Show(std::string_view frame);

  // Prints `line` unless it was the last one given for `subject`.
  void Milestone(const std::string& subject, const std::string& line);

  // Text that stays, on a terminal or not.
  void Print(std::string_view text);

  bool on_terminal() const { return on_terminal_; }

 private:
  bool on_terminal_;
  int lines_ = 0;
  std::map<std::string, std::string> milestones_;
};

// "train     ██████░░░░░░  412/800  loss 0.531"
std::string ProgressBar(const v1::Progress& progress);

}  // namespace temper::client
