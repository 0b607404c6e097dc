// A report's parts, written as HTML or Markdown. All text is escaped.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/json_file.h"

namespace temper::client {

class Document {
 public:
  // One file that needs no network.
  static std::unique_ptr<Document> Html(const std::string& title);
  static std::unique_ptr<Document> Markdown(const std::string& title);

  virtual ~Document() = default;

  virtual void Heading(const std::string& text) = 0;
  virtual void Paragraph(const std::string& text) = 0;
  virtual void Code(const std::string& text) = 0;
  // The first row has the headings. One that starts with '>' is for numbers.
  virtual void Rows(const std::vector<std::vector<std::string>>& rows) = 0;
  // The page's plots, of a campaign and its held-out board.
  virtual void Plots(const Json& campaign, const Json& board) = 0;

  virtual std::string Finish() = 0;
};

}  // namespace temper::client
