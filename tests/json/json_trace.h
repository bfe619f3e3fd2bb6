#pragma once

#include <string>
#include <string_view>

#include "trace/processor.h"

namespace jitprobe::test {

/// A trace that was loaded from text.
class JsonTrace : public trace::Processor {
 public:
  explicit JsonTrace(std::string_view text) {
    parse(std::as_bytes(std::span(text)));
    notify_eof();
  }

  /// Rows as "1|text|NULL;".
  std::string ask(const std::string& sql) {
    struct Rows : RowSink {
      void on_row(std::span<const SqlValue> row) override {
        for (const SqlValue& value : row) {
          if (const auto* number = std::get_if<int64_t>(&value)) text += std::to_string(*number);
          if (const auto* string = std::get_if<std::string_view>(&value)) text += *string;
          if (value.index() == 0) text += "NULL";
          text += &value == &row.back() ? ';' : '|';
        }
      }
      std::string text;
    } rows;
    query(sql, rows);
    return rows.text;
  }
};

}  // namespace jitprobe::test
