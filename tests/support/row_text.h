#pragma once

#include <jitprobe/trace_processor.h>

#include <string>

namespace jitprobe::test {

/// Rows as "1|text|NULL;".
struct RowText : RowSink {
  void on_row(std::span<const SqlValue> row) override {
    for (const SqlValue& value : row) {
      if (const auto* number = std::get_if<int64_t>(&value)) text += std::to_string(*number);
      if (const auto* string = std::get_if<std::string_view>(&value)) text += *string;
      if (value.index() == 0) text += "NULL";
      text += &value == &row.back() ? ';' : '|';
    }
  }
  std::string text;
};

}  // namespace jitprobe::test
