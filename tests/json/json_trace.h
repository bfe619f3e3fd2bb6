#pragma once

#include <string>
#include <string_view>

#include "tests/support/row_text.h"
#include "trace/processor.h"

namespace jitprobe::test {

/// A trace that was loaded from text.
class JsonTrace : public trace::Processor {
 public:
  explicit JsonTrace(std::string_view text) {
    parse(std::as_bytes(std::span(text)));
    notify_eof();
  }

  std::string ask(const std::string& sql) {
    RowText rows;
    query(sql, rows);
    return rows.text;
  }
};

}  // namespace jitprobe::test
