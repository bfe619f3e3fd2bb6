#include "trace/text/track_text.h"

#include <fmt/format.h>

#include <array>

#include "printer/escape.h"
#include "trace/text/hit_text.h"

namespace jitprobe::trace {
namespace {

std::string owner_of(const Track& track) {
  if (track.thread != nullptr) return ids_of(*track.thread);
  if (track.process != nullptr) return id_text(*track.process);
  return track.cpu ? fmt::format("cpu{}", *track.cpu) : "-";
}

std::string text_of(const Thread& thread) {
  return ids_of(thread) + (thread.name.empty() ? "" : " " + escaped(thread.name));
}

void append_argument(std::string& out, const Argument& argument) {
  append_escaped(out, argument.key);
  out += '=';
  std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          out += "null";
        } else if constexpr (std::is_same_v<T, std::string_view>) {
          append_quoted(out, value);
        } else {
          out += fmt::format("{}", value);
        }
      },
      argument.value);
}

}  // namespace

void TrackText::append(std::string& out, const TrackEvent& event, std::string_view name) const {
  constexpr std::array kPhases = {"begin", "end", "instant"};
  append_seconds(out, event.time - start_time_);
  out.append("  ").append(owner_of(*event.track)).append("  ");
  out += kPhases[static_cast<size_t>(event.phase)];
  if (!name.empty()) append_escaped(out += ' ', name);
  if (!event.category.empty()) out += " [" + escaped(event.category) + "]";
  if (!event.track->name.empty()) append_escaped(out += " on ", event.track->name);
  for (const Argument& argument : event.arguments) {
    append_argument(out += &argument == event.arguments.data() ? "  " : " ", argument);
  }
  out += '\n';
}

void TrackText::append(std::string& out, int64_t time, const Track& counter, double value) const {
  append_seconds(out, time - start_time_);
  out += fmt::format("  {}  counter {}  {}\n", owner_of(counter), escaped(counter.name), value);
}

void TrackText::append(std::string& out, const ContextSwitch& change) const {
  append_seconds(out, change.time - start_time_);
  out += fmt::format("  cpu{}  switch", change.cpu);
  if (change.out != nullptr) {
    out += " from " + text_of(*change.out);
    if (!change.out_state.empty()) out += " (" + escaped(change.out_state) + ")";
  }
  if (change.in != nullptr) out += " to " + text_of(*change.in);
  out += '\n';
}

void TrackText::append(std::string& out, const Wakeup& wakeup) const {
  append_seconds(out, wakeup.time - start_time_);
  out += fmt::format("  cpu{}  wake", wakeup.cpu);
  if (wakeup.thread != nullptr) out += " " + text_of(*wakeup.thread);
  if (wakeup.waker != nullptr) out += " by " + text_of(*wakeup.waker);
  out += '\n';
}

void TrackText::append(std::string& out, const Sample& sample) const {
  append_seconds(out, sample.time - start_time_);
  out.append("  ").append(ids_of(*sample.thread)).append("  sample ");
  append_escaped(out, name_with_tier(*sample.stack[0].symbol));
  if (!sample.registers.empty()) out += fmt::format(" +{:#x}", sample.stack[0].offset);
  if (sample.stack.size() > 1) append_escaped(out += "  from ", sample.stack[1].symbol->function);
  out += '\n';
}

}  // namespace jitprobe::trace
