// FtraceEventBundles, plain and compact.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/import/ftrace/event_text.h"
#include "trace/import/ftrace/interpreter.h"
#include "trace/import/perfetto/clocks.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::perfetto {

/// Bundles hold one CPU each, so their events wait here to be sorted. Their bytes must outlive it.
class KernelEvents {
 public:
  KernelEvents(Timeline& timeline, Clocks& clocks)
      : timeline_(timeline), clocks_(clocks), interpreter_(timeline) {}

  void add_system_info(std::string_view info);
  void add_bundle(std::string_view bundle);
  void finish();

 private:
  enum class Form : uint8_t { plain, compact_switch, compact_waking };

  struct Waiting {
    int64_t time = 0;
    std::string_view bytes;  ///< a plain event's message, or a compact one's `comm`
    uint32_t cpu = 0;
    uint32_t tid = 0;
    int32_t priority = 0;
    uint32_t state_or_cpu = 0;  ///< a switch's `prev_state`, or a waking's `target_cpu`
    uint8_t flags = 0;
    Form form = Form::plain;
  };

  struct Running {
    uint32_t tid = 0;
    int32_t priority = 0;
  };

  void wait(Waiting event, uint32_t clock, uint64_t timestamp);
  void add_compact(std::string_view compact, uint32_t cpu, uint32_t clock);
  void send_plain(const Waiting& event);
  void send_compact(const Waiting& event);
  std::string_view read_generic(std::string_view message);
  void send(KernelEvent event);

  Timeline& timeline_;
  Clocks& clocks_;
  ftrace::Interpreter interpreter_;
  bool has_old_states_ = false;
  std::vector<Waiting> waiting_;
  std::map<uint32_t, Running> running_;  ///< by CPU
  std::unordered_map<uint32_t, std::string_view> comms_;
  std::vector<ftrace::EventField> fields_;
  std::string body_;
};

}  // namespace jitprobe::trace::perfetto
