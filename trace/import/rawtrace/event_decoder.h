// Reads an event's bytes by the format that its file gives for it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/import/ftrace/event_text.h"
#include "trace/import/rawtrace/tables.h"

namespace jitprobe::trace::rawtrace {

class EventDecoder {
 public:
  EventDecoder(const Tables& tables, Health& health) : tables_(tables), health_(health) {}

  /// Counts an event that it can't read. The result's text lasts until the next call.
  std::optional<KernelEvent> decode(int64_t time, uint32_t cpu, std::string_view payload);

 private:
  bool add_field(const FieldFormat& format, std::string_view payload);
  /// HongMeng's "lite" events leave out the names of threads.
  void add_thread_name(std::string_view name_field, std::string_view tid_field, uint32_t cpu);
  std::string_view thread_name(uint32_t tid) const;

  const Tables& tables_;
  Health& health_;
  std::vector<ftrace::EventField> fields_;
  std::string idle_name_;
  std::string body_;
};

}  // namespace jitprobe::trace::rawtrace
