// Aligned columns for a terminal.
#pragma once

#include <string>
#include <vector>

namespace temper::client {

// Cells may hold users' text: each is sanitized and shown on one line.
class Table {
 public:
  // A heading that starts with '>' aligns its column to the right. If every
  // heading is empty, there is no heading line.
  explicit Table(const std::vector<std::string>& headings);

  void Add(std::vector<std::string> cells);

  // The widest column is cut if the table would not fit the terminal.
  std::string Render(int indent = 0) const;

 private:
  std::vector<bool> right_;
  std::vector<std::vector<std::string>> rows_;
};

// A score or metric, to three decimals.
std::string FormatMetric(double value);

}  // namespace temper::client
