// Cuts a JSON trace into its records while it streams by, so that no more than one is ever held.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "trace/model/health.h"

namespace jitprobe::trace::json {

inline constexpr size_t kMaxRecordSize = size_t{64} << 20;
inline constexpr size_t kMaxNesting = 256;

enum class Section : uint8_t {
  trace_events,
  fuchsia_events,
  system_text,  ///< a record is a line, still escaped and without quotes
};

class Splitter {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_record(Section section, std::string_view text) = 0;
  };

  Splitter(Listener& listener, Health& health) : listener_(listener), health_(health) {}

  /// The first text begins with the trace's opening bracket.
  void parse(std::string_view text);
  void finish();

  /// Whether the text begins with an event, as a log of one event a line does.
  static bool starts_with_event(std::string_view text);
  /// Reads such a log. Call it first.
  void expect_lines();

 private:
  enum class State : uint8_t { start, before_key, before_value, in_array, in_token, done };
  /// What the token that is being read is to the trace.
  enum class Role : uint8_t { key, type, event, system_text, ignored };

  void split(std::string_view text);
  /// Takes what stands between tokens. Returns false if a token begins with it.
  bool punctuate(char next);
  bool open_value(char first);
  bool begin_token(Role role);
  /// Reads on to the end of the token, or of a line of system text. Returns the size taken.
  size_t scan(std::string_view text);
  void keep(std::string_view part);
  void end_token(std::string_view last_part);

  Listener& listener_;
  Health& health_;
  State state_ = State::start;
  Role role_ = Role::ignored;
  Section section_ = Section::trace_events;
  uint32_t objects_ = 0;  ///< 1 in the trace's object, 2 in that of `systemTraceEvents`
  bool has_events_ = false;
  bool is_event_ = false;  ///< what was taken for the trace's object
  bool has_lines_ = false;
  bool at_line_start_ = false;
  bool is_other_system_ = false;
  std::string key_;
  std::string token_;
  size_t depth_ = 0;
  bool in_string_ = false;
  bool after_backslash_ = false;
  uint64_t offset_ = 0;
};

}  // namespace jitprobe::trace::json
