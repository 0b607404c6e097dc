#include "common/input/records.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/files.h"
#include "common/input/csv.h"
#include "common/input/document.h"
#include "common/json_file.h"
#include "common/status.h"
#include "common/text.h"
#include "common/text_reader.h"

namespace temper {
namespace {

constexpr int kMostTitleLines = 20;
constexpr size_t kMaxRowDepth = 16;

absl::Status TooLong() {
  return BadInput("the row that starts here is over the limit of ",
                  kMaxRecordBytes >> 20,
                  " MiB, or has a quote or brace that never closes");
}

bool IsFence(std::string_view piece) { return piece.starts_with("```"); }

bool StartsJson(std::string_view piece) {
  piece = absl::StripLeadingAsciiWhitespace(piece);
  if (!absl::ConsumePrefix(&piece, "[")) return piece.starts_with('{');
  piece = absl::StripLeadingAsciiWhitespace(piece);
  return piece.empty() || piece[0] == '{' || piece[0] == ']';
}

// Takes a file's text piece by piece.
class Scanner {
 public:
  explicit Scanner(const TakeRecord& take) : take_(take) {}
  virtual ~Scanner() = default;
  virtual absl::Status Add(std::string_view piece, int64_t line) = 0;
  virtual absl::Status Finish() = 0;

  int64_t start = 1;  // The line of the record under way.
  int64_t records = 0;

 protected:
  absl::Status Give(const Json& record) {
    ++records;
    return take_(record, start);
  }

  std::string text_;  // Of the record under way.

 private:
  const TakeRecord& take_;
};

// Finds where each outermost object ends, however they are laid out.
class JsonScanner final : public Scanner {
 public:
  using Scanner::Scanner;

  absl::Status Add(std::string_view piece, int64_t line) override {
    if (depth_ == 0 && IsFence(piece)) return absl::OkStatus();
    for (const char c : piece) {
      if (depth_ == 0 && c != '{') {
        if (absl::ascii_isspace(c) || c == ',') continue;
        start = line;
        if (c != (in_list_ ? ']' : '[')) {
          return BadInput("expected a JSON object, which starts with {");
        }
        in_list_ = !in_list_;
        continue;
      }
      if (depth_ == 0) start = line;
      text_ += c;
      if (quoted_) {
        if (c == '\n') {
          return BadInput(
              "a quote does not close on its line; write a line break as \\n");
        }
        quoted_ = escaped_ || c != '"';
        escaped_ = !escaped_ && c == '\\';
      } else if (c == '"') {
        quoted_ = true;
      } else if ((c == '{' || c == '[') && ++depth_ > kMaxRowDepth) {
        return BadInput("this is over ", kMaxRowDepth,
                        " levels deep, or a brace never closes");
      } else if ((c == '}' || c == ']') && --depth_ == 0) {
        RETURN_IF_ERROR(Parse());
      }
    }
    return text_.size() > kMaxRecordBytes ? TooLong() : absl::OkStatus();
  }

  absl::Status Finish() override {
    return depth_ == 0 && !in_list_
               ? absl::OkStatus()
               : BadInput("this never closes; was the file cut short?");
  }

 private:
  absl::Status Parse() {
    if (text_.size() > kMaxRecordBytes) return TooLong();
    ASSIGN_OR_RETURN(Json written,
                     ParseJsonObject(std::exchange(text_, ""), "this row"));
    Json record = Json::object();
    for (auto& [key, value] : written.items()) {
      if (value.is_null() ||
          record.emplace(KeyName(key), std::move(value)).second) {
        continue;
      }
      return BadInput("'", Shorten(Printable(key), 40), "' is there twice");
    }
    return Give(record);
  }

  size_t depth_ = 0;
  bool in_list_ = false;
  bool quoted_ = false;
  bool escaped_ = false;
};

class CsvScanner final : public Scanner {
 public:
  CsvScanner(const TakeRecord& take, const Columns& columns)
      : Scanner(take), columns_(columns) {}

  absl::Status Add(std::string_view piece, int64_t line) override {
    if (text_.empty()) start = line;
    // An open quote can only close at another.
    may_end_ = may_end_ || text_.empty() || absl::StrContains(piece, '"');
    text_ += piece;
    if (text_.size() > kMaxRecordBytes) return TooLong();
    return piece.ends_with('\n') && std::exchange(may_end_, false)
               ? Parse()
               : absl::OkStatus();
  }

  absl::Status Finish() override {
    if (!text_.empty()) RETURN_IF_ERROR(Parse());
    if (!text_.empty()) {
      return BadInput(
          "a quote opens here and never closes; write a quote within quotes as "
          "\"\"");
    }
    return keys_.empty() ? NoHeading() : absl::OkStatus();
  }

 private:
  absl::Status NoHeading() {
    start = 1;
    return BadInput("expected JSON Lines, or CSV with a heading that names ",
                    columns_.expected);
  }

  absl::Status FindHeading(const std::string& line) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
      const auto rows = ParseCsv(line, delimiter);
      if (!rows.ok() || rows->empty()) continue;
      std::vector<std::string> keys;
      Json record = Json::object();
      std::string twice;
      for (const std::string& cell : rows->front().cells) {
        if (!record.emplace(keys.emplace_back(KeyName(cell)), "").second &&
            !cell.empty()) {
          twice = cell;
        }
      }
      if (!columns_.suffice(record)) continue;
      if (!twice.empty()) {
        return BadInput("two columns are headed '",
                        Shorten(Printable(twice), 40), "'");
      }
      keys_ = std::move(keys);
      heading_ = rows->front().cells;
      width_ = rows->front().width;
      delimiter_ = delimiter;
      return absl::OkStatus();
    }
    return ++titles_ < kMostTitleLines ? absl::OkStatus() : NoHeading();
  }

  absl::Status Parse() {
    if (keys_.empty()) return FindHeading(std::exchange(text_, ""));
    const auto rows = ParseCsv(text_, delimiter_);
    if (!rows.ok()) return absl::OkStatus();  // A later line may close it.
    const bool fence = absl::StripAsciiWhitespace(text_) == "```";
    text_.clear();
    // Files that were joined repeat their heading.
    if (fence || rows->empty() || rows->front().cells == heading_) {
      return absl::OkStatus();
    }
    const std::vector<std::string>& cells = rows->front().cells;
    // Some programs end every row with a delimiter. One row that is wider has a
    // stray one.
    if (records == 0) width_ = std::max(width_, rows->front().width);
    if (cells.size() > keys_.size() ||
        (cells.size() == keys_.size() && keys_.size() > 2 &&
         rows->front().width > width_)) {
      return BadInput("has ", rows->front().width, " cells, and the heading ",
                      keys_.size(), "; quote a value that has a '",
                      std::string(1, delimiter_), "'");
    }
    Json record = Json::object();
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].empty()) record[keys_[i]] = cells[i];
    }
    return Give(record);
  }

  const Columns& columns_;
  std::vector<std::string> heading_;
  std::vector<std::string> keys_;
  size_t width_ = 0;
  char delimiter_ = ',';
  int titles_ = 0;
  bool may_end_ = false;
};

}  // namespace

absl::Status ReadRecords(const Path& path, const Columns& columns,
                         const TakeRecord& take) {
  ASSIGN_OR_RETURN(TextReader reader, TextReader::Open(path));
  const auto at = [&](int64_t line, const absl::Status& status) {
    return absl::IsInvalidArgument(status)
               ? Annotate(status,
                          absl::StrCat(Printable(path.filename().string()), ":",
                                       line))
               : status;
  };
  std::unique_ptr<Scanner> scanner;
  while (true) {
    const auto piece = reader.Next();
    if (!piece.ok()) return at(reader.line(), piece.status());
    if (piece->empty()) break;
    if (!scanner &&
        (absl::StripAsciiWhitespace(*piece).empty() || IsFence(*piece))) {
      continue;
    }
    if (!scanner && StartsJson(*piece)) {
      scanner = std::make_unique<JsonScanner>(take);
    }
    if (!scanner) scanner = std::make_unique<CsvScanner>(take, columns);
    if (const absl::Status added = scanner->Add(*piece, reader.line());
        !added.ok()) {
      return at(scanner->start, added);
    }
  }
  if (const absl::Status ended = scanner ? scanner->Finish() : absl::OkStatus();
      !ended.ok()) {
    return at(scanner->start, ended);
  }
  return scanner && scanner->records > 0
             ? absl::OkStatus()
             : at(1, BadInput("the file has no rows"));
}

const Json& FirstOf(const Json& record,
                    std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const Json& value = Member(record, key); !value.is_null()) return value;
  }
  return Member(record, *keys.begin());
}

Json Unquoted(const Json& value) {
  if (!value.is_string() || !TextOf(value).starts_with('[')) return value;
  const auto wrapped =
      ParseJsonObject(absl::StrCat("{\"value\":", TextOf(value), "}"), "");
  return wrapped.ok() ? Member(*wrapped, "value") : value;
}

std::string TextOf(const Json& value) {
  if (value.is_string()) return value;
  return value.is_number() || value.is_boolean() ? value.dump() : "";
}

}  // namespace temper
