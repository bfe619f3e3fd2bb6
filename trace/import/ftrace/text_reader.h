// Reads the lines of systrace text, alone or inside another format, into a Timeline.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "trace/import/ftrace/interpreter.h"

namespace jitprobe::trace::ftrace {

/// The kernel's own lines are no longer than a page.
class TextReader {
 public:
  explicit TextReader(Timeline& timeline) : timeline_(timeline), interpreter_(timeline) {}

  /// Takes the next text, cut anywhere. Throws a Refusal for a line past the limit.
  void parse(std::string_view text);
  /// Reads a last line that has no newline. It does not finish the timeline.
  void finish();

 private:
  void read_line(std::string_view line);
  void read_comment(std::string_view text);
  void read_other(std::string_view line);

  Timeline& timeline_;
  Interpreter interpreter_;
  std::string partial_line_;
  std::string body_;
  uint64_t lines_ = 0;
  uint64_t events_ = 0;
  uint64_t promised_events_ = 0;  ///< by the header
  uint64_t strange_lines_ = 0;
};

}  // namespace jitprobe::trace::ftrace
