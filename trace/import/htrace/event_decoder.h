// Reads one of the ftrace plugin's events, by OpenHarmony's schemas.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/ftrace/event_text.h"
#include "trace/import/htrace/index.h"

namespace jitprobe::trace::htrace {

class EventDecoder {
 public:
  EventDecoder(const Index& index, Health& health) : index_(index), health_(health) {}

  /// Counts an event that it can't read. The result's text lasts until the next call.
  std::optional<KernelEvent> decode(int64_t time, uint32_t cpu, std::string_view message);

 private:
  /// Fills in `fields_`, which holds the event's defaults.
  bool read_fields(std::string_view message);
  /// For an event with no schema. Its fields are named by their tags.
  bool read_numbered_fields(std::string_view message);

  const Index& index_;
  Health& health_;
  std::vector<ftrace::EventField> fields_;
  std::deque<std::string> field_names_;
  std::string name_;
  std::string body_;
};

}  // namespace jitprobe::trace::htrace
