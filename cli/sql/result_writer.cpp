#include "cli/sql/result_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "printer/escape.h"
#include "printer/width.h"

namespace jitprobe::cli {
namespace {

using Blob = std::span<const std::byte>;

bool is_number(const SqlValue& value) {
  return std::holds_alternative<int64_t>(value) || std::holds_alternative<double>(value);
}

/// With all the digits that it takes to read it back.
void append_number(std::string& out, const SqlValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    const fmt::format_int digits(*integer);
    out.append(digits.data(), digits.size());
  } else if (const double real = std::get<double>(value); std::isinf(real)) {
    out += real < 0 ? "-9e999" : "9e999";  // As SQLite writes it; JSON has no infinity.
  } else {
    const std::string digits = fmt::format("{}", real);
    out.append(digits).append(digits.find_first_of(".e") == std::string::npos ? ".0" : "");
  }
}

/// SQL's own notation, which no spreadsheet takes for a number.
void append_blob(std::string& out, Blob blob) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out += "x'";
  for (const std::byte byte : blob) {
    out += {kDigits[std::to_integer<int>(byte) / 16], kDigits[std::to_integer<int>(byte) % 16]};
  }
  out += '\'';
}

class TableWriter : public ResultWriter {
 public:
  explicit TableWriter(Output& output) : output_(output) {}

  void on_table(std::string_view name, std::span<const std::string> columns) override {
    if (std::exchange(follows_table_, true)) output_.write("\n");
    if (!name.empty()) output_.write(escaped(name) + ":\n");
    columns_.assign(columns.size(), {});
    has_header_ = false;
    for (size_t i = 0; i < columns.size(); ++i) hold(i, escaped(columns[i]));
  }

  void on_row(std::span<const SqlValue> row) override {
    for (size_t i = 0; i < row.size(); ++i) {
      if (!has_header_) columns_[i].has_numbers |= is_number(row[i]);
      hold(i, text_of(row[i]));
    }
    if (held_bytes_ >= kMaxHeldBytes) write_held();
  }

  void on_table_end() override { write_held(); }

  void finish() override {
    write_held();
    follows_table_ = false;
    output_.flush();
  }

 private:
  /// Widths come from the rows held so far, so a long result may widen on its way.
  static constexpr size_t kMaxHeldBytes = size_t{1} << 20;
  /// One longer value must not pad all other rows.
  static constexpr size_t kMaxWidth = 100;

  struct Column {
    size_t width = 0;
    bool has_numbers = false;
  };

  struct Cell {
    std::string text;
    size_t width;
  };

  static std::string text_of(const SqlValue& value) {
    if (const auto* text = std::get_if<std::string_view>(&value)) return escaped(*text);
    if (std::holds_alternative<std::monostate>(value)) return "NULL";
    std::string out;
    if (is_number(value)) {
      append_number(out, value);
    } else {
      append_blob(out, std::get<Blob>(value));
    }
    return out;
  }

  void hold(size_t column, std::string text) {
    const size_t width = width_of(text);
    columns_[column].width = std::max(columns_[column].width, std::min(width, kMaxWidth));
    held_bytes_ += sizeof(Cell) + text.size();
    held_.push_back({std::move(text), width});
  }

  void write_held() {
    for (size_t start = 0; start < held_.size(); start += columns_.size()) {
      write_row(std::span(held_).subspan(start, columns_.size()));
      if (std::exchange(has_header_, true)) continue;
      std::vector<Cell> rule;
      rule.reserve(columns_.size());
      for (const Column& column : columns_)
        rule.push_back({std::string(column.width, '-'), column.width});
      write_row(rule);
    }
    held_.clear();
    held_bytes_ = 0;
  }

  void write_row(std::span<const Cell> cells) {
    std::string& out = output_.buffer();
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t padding = columns_[i].width - std::min(columns_[i].width, cells[i].width);
      const size_t before = columns_[i].has_numbers ? padding : 0;
      out.append(before, ' ').append(cells[i].text);
      if (i + 1 < cells.size()) out.append(padding - before + 2, ' ');
    }
    output_.write("\n");
  }

  Output& output_;
  std::vector<Column> columns_;
  std::vector<Cell> held_;
  size_t held_bytes_ = 0;
  bool has_header_ = false;
  bool follows_table_ = false;
};

class CsvWriter : public ResultWriter {
 public:
  explicit CsvWriter(Output& output) : output_(output) {}

  void on_table(std::string_view name, std::span<const std::string> columns) override {
    if (std::exchange(follows_table_, true)) output_.write("\n");
    if (!name.empty()) on_row(std::vector<SqlValue>{name});
    on_row(std::vector<SqlValue>(columns.begin(), columns.end()));
  }

  void on_row(std::span<const SqlValue> row) override {
    std::string& out = output_.buffer();
    for (const SqlValue& value : row) {
      if (&value != row.data()) out += ',';
      if (is_number(value)) append_number(out, value);
      if (const auto* text = std::get_if<std::string_view>(&value)) append_text(out, *text);
      if (const auto* blob = std::get_if<Blob>(&value)) append_blob(out, *blob);
    }
    // Readers skip an empty line.
    if (row.size() == 1 && std::holds_alternative<std::monostate>(row[0])) out += "\"\"";
    output_.write("\n");
  }

  void finish() override { output_.flush(); }

 private:
  static void append_text(std::string& out, std::string_view text) {
    // Some spreadsheets part cells at semicolons or tabs.
    const bool needs_quotes = text.empty() || text.find_first_of(",;\"\t\n") != std::string::npos;
    if (needs_quotes) out += '"';
    const size_t first = text.find_first_not_of(" \t\r\n");
    if (first != std::string::npos &&
        std::string_view("=+-@").find(text[first]) != std::string::npos) {
      out += '\'';
    }
    while (!text.empty()) {
      const size_t kept = text.find_first_of("\"\t\n");
      append_escaped(out, text.substr(0, kept));
      if (kept == std::string::npos) break;
      out.append(text[kept] == '"' ? 2 : 1, text[kept]);
      text.remove_prefix(kept + 1);
    }
    if (needs_quotes) out += '"';
  }

  Output& output_;
  bool follows_table_ = false;
};

class JsonWriter : public ResultWriter {
 public:
  explicit JsonWriter(Output& output) : output_(output) {}

  void on_table(std::string_view name, std::span<const std::string> columns) override {
    std::string& out = output_.buffer();
    if (!name.empty()) {
      append_json_string(out += std::exchange(in_object_, true) ? ",\n" : "{", name);
      out += ": ";
    }
    out += '[';
    has_rows_ = false;
    keys_.clear();
    // Of two equal keys, a reader would keep only one.
    std::set<std::string> taken;
    for (const std::string& column : columns) {
      std::string key = column;
      for (int i = 1; !taken.insert(key).second; ++i) key = fmt::format("{}:{}", column, i);
      append_json_string(keys_.emplace_back(keys_.empty() ? "{" : ", "), key);
      keys_.back() += ": ";
    }
  }

  void on_row(std::span<const SqlValue> row) override {
    std::string& out = output_.buffer();
    out += std::exchange(has_rows_, true) ? ",\n  " : "\n  ";
    for (size_t i = 0; i < row.size(); ++i) append_value(out += keys_[i], row[i]);
    output_.write("}");
  }

  void on_table_end() override {
    output_.write(has_rows_ ? "\n]" : "]");
    if (!in_object_) output_.write("\n");
  }

  void finish() override {
    if (std::exchange(in_object_, false)) output_.write("}\n");
    output_.flush();
  }

 private:
  static void append_value(std::string& out, const SqlValue& value) {
    if (is_number(value)) {
      append_number(out, value);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      append_json_string(out, *text);
    } else if (const auto* blob = std::get_if<Blob>(&value)) {
      append_blob(out += '"', *blob);
      out += '"';
    } else {
      out += "null";
    }
  }

  Output& output_;
  std::vector<std::string> keys_;  ///< each with what comes before and after it
  bool has_rows_ = false;
  bool in_object_ = false;
};

}  // namespace

Option format_option(std::string& format) {
  return {"--format", "FORMAT", "table (the default), csv or json", &format};
}

std::unique_ptr<ResultWriter> make_result_writer(const std::string& format, Output& output) {
  if (format == "table") return std::make_unique<TableWriter>(output);
  if (format == "csv") return std::make_unique<CsvWriter>(output);
  if (format == "json") return std::make_unique<JsonWriter>(output);
  throw UsageError("there is no format '" + escaped(format) + "'; use table, csv or json");
}

}  // namespace jitprobe::cli
