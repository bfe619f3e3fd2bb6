#include "trace/import/ftrace/event_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <vector>

#include "trace/import/ftrace/line.h"
#include "trace/import/importer.h"

namespace jitprobe::trace::ftrace {
namespace {

using Type = EventField::Type;
using Style = void (*)(const EventField& field, std::string& out);

void append_number(auto number, std::string& out, int base = 10) {
  std::array<char, 24> digits;
  out.append(digits.data(),
             std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr);
}

void plain(const EventField& field, std::string& out) {
  if (field.type == Type::signed_number) {
    append_number(static_cast<int64_t>(field.number), out);
  } else if (field.type == Type::unsigned_number) {
    append_number(field.number, out);
  } else if (field.type == Type::bytes) {
    for (const unsigned char byte : field.text) {
      if (byte < 0x10) out += '0';
      append_number(byte, out, 16);
    }
  } else if (field.type == Type::address && field.text.empty()) {
    append_number(field.number, out += "0x", 16);
  } else {
    out += field.text;
  }
}

void hex(const EventField& field, std::string& out) { append_number(field.number, out, 16); }

void three_digits(const EventField& field, std::string& out) {
  if (field.number < 100) out += field.number < 10 ? "00" : "0";
  plain(field, out);
}

void boolean(const EventField& field, std::string& out) {
  out += field.number != 0 ? "true" : "false";
}

void handled(const EventField& field, std::string& out) {
  out += field.number != 0 ? "handled" : "unhandled";
}

void nothing(const EventField& /*field*/, std::string& /*out*/) {}

void line(const EventField& field, std::string& out) {
  const std::string_view text = field.text.substr(0, field.text.find('\0'));
  out += text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0));
}

bool holds_text(const EventField& field) {
  return field.type == Type::text || field.type == Type::bytes;
}

void softirq(const EventField& field, std::string& out) {
  constexpr std::array kActions = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                   "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
  if (field.number < kActions.size()) {
    out += kActions[field.number];
  } else {
    append_number(field.number, out += "0x", 16);
  }
}

/// As of Linux 4.14.
void linux_state(const EventField& field, std::string& out) {
  constexpr std::string_view kLetters = "SDTtXZPI";
  const size_t start = out.size();
  for (size_t bit = 0; bit < kLetters.size(); ++bit) {
    if ((field.number >> bit & 1) == 0) continue;
    if (out.size() > start) out += '|';
    out += kLetters[bit];
  }
  if (out.size() == start) out += 'R';
  if ((field.number & 0x100) != 0) out += '+';
}

void hongmeng_state(const EventField& field, std::string& out) {
  constexpr std::array<uint64_t, 5> kLikeLinux = {0, 1, 2, 0x10, 0x100};
  if (std::ranges::count(kLikeLinux, field.number) != 0) {
    linux_state(field, out);
  } else {
    out += '?';
  }
}

/// A mask of CPUs, then bit fields. It is declared as a number or as eight bytes.
void hongmeng_next_info(const EventField& field, std::string& out) {
  uint64_t bits = field.number;
  for (size_t i = 0; i < std::min<size_t>(field.text.size(), 8); ++i) {
    bits |= uint64_t{static_cast<uint8_t>(field.text[i])} << (8 * i);
  }
  append_number(static_cast<uint32_t>(bits), out, 16);
  bits >>= 32;
  const auto take = [&](int width) {
    const uint64_t value = bits & ((1U << width) - 1);
    bits >>= width;
    return value;
  };
  append_number(take(10) * 2, out += ',');
  for (const int width : {2, 1, 3}) append_number(take(width), out += ',');
  if (bits == 0) return;  // only newer kernels fill the rest
  for (const int width : {5, 7}) append_number(take(width), out += ',');
}

enum class Need : uint8_t { present, nonzero, optional };

/// Fixed text, then a field unless `field` is empty.
struct Part {
  std::string_view before;
  std::string_view field;
  Style style = plain;
  Need need = Need::present;
};
using Layout = std::vector<Part>;

/// Of an event's layouts, the first that has its fields is used: Linux's, then HongMeng's.
std::map<std::string_view, std::vector<Layout>> make_layouts() {
  const auto wakeup = [](std::string_view comm) -> Layout {
    return {{"comm=", comm},
            {" pid=", "pid"},
            {" prio=", "prio"},
            {" target_cpu=", "target_cpu", three_digits}};
  };
  const std::vector<Layout> wakeups = {wakeup("comm"), wakeup("pname")};
  const Layout exit = {{"comm=", "comm"},
                       {" pid=", "pid"},
                       {" prio=", "prio"},
                       {" group_dead=", "group_dead", boolean, Need::optional}};
  const Layout soft = {{"vec=", "vec"}, {" [action=", "vec", softirq}, {"]"}};
  const Layout clock = {{"", "name"}, {" state=", "state"}, {" cpu_id=", "cpu_id"}};
  const Layout ipi = {{"(", "reason"}, {")"}};
  const auto blocked = [](std::string_view caller) -> Layout {
    return {{"pid=", "pid"}, {" iowait=", "io_wait"}, {" caller=", caller}};
  };
  return {
      {"sched_switch",
       {{{"prev_comm=", "prev_comm"},
         {" prev_pid=", "prev_pid"},
         {" prev_prio=", "prev_prio"},
         {" prev_state=", "prev_state", linux_state},
         {" ==> next_comm=", "next_comm"},
         {" next_pid=", "next_pid"},
         {" next_prio=", "next_prio"},
         {" next_info=", "next_info", hongmeng_next_info, Need::optional}},
        {{"prev_comm=", "pname"},
         {" prev_pid=", "prev_tid"},
         {" prev_prio=", "pprio"},
         {" prev_state=", "pstate", hongmeng_state},
         {" ==> next_comm=", "nname"},
         {" next_pid=", "next_tid"},
         {" next_prio=", "nprio"},
         {" next_info=", "ninfo", hongmeng_next_info, Need::optional},
         {" cg=", "cg", plain, Need::optional}}}},
      {"sched_wakeup", wakeups},
      {"sched_wakeup_new", wakeups},
      {"sched_waking", wakeups},
      {"sched_blocked_reason", {blocked("caller_str"), blocked("caller")}},
      {"sched_process_exit", {exit}},
      {"sched_process_free", {exit}},
      {"sched_process_fork",
       {{{"comm=", "parent_comm"},
         {" pid=", "parent_pid"},
         {" child_comm=", "child_comm"},
         {" child_pid=", "child_pid"}}}},
      {"task_newtask",
       {{{"pid=", "pid"},
         {" comm=", "comm"},
         {" clone_flags=", "clone_flags", hex},
         {" oom_score_adj=", "oom_score_adj"}}}},
      {kMarkerEvent,
       {{{"B|", "start", nothing, Need::nonzero}, {"", "pid"}, {"|", "name"}},
        {{"E|", "start", nothing}, {"", "pid"}, {"|"}}}},
      {"cpu_frequency_limits",
       {{{"min=", "min_freq"}, {" max=", "max_freq"}, {" cpu_id=", "cpu_id"}}}},
      {"clock_disable", {clock}},
      {"clock_enable", {clock}},
      {"clock_set_rate", {clock}},
      {"irq_handler_exit", {{{"irq=", "irq"}, {" ret=", "ret", handled}}}},
      {"softirq_entry", {soft}},
      {"softirq_exit", {soft}},
      {"softirq_raise", {soft}},
      {"ipi_entry", {ipi}},
      {"ipi_exit", {ipi}},
      {"binder_transaction",
       {{{"transaction=", "debug_id"},
         {" dest_node=", "target_node"},
         {" dest_proc=", "to_proc"},
         {" dest_thread=", "to_thread"},
         {" reply=", "reply"},
         {" flags=0x", "flags", hex},
         {" code=0x", "code", hex}}}},
      {"binder_transaction_received", {{{"transaction=", "debug_id"}}}},
  };
}

bool write_layout(const Layout& layout, std::span<const EventField> fields, std::string& body) {
  body.clear();
  for (const Part& part : layout) {
    if (part.field.empty()) {
      body += part.before;
      continue;
    }
    const auto field = std::ranges::find(fields, part.field, &EventField::name);
    if (field != fields.end() && (part.need != Need::nonzero || field->number != 0)) {
      part.style(*field, body += part.before);
    } else if (part.need != Need::optional) {
      return false;
    }
  }
  return true;
}

/// Drivers keep the parts of a marker in fields: its letter, or a bit for each of B, E and C.
bool write_marker_of_parts(std::span<const EventField> fields, std::string& body) {
  const auto number_in = [&](std::string_view name) {
    const auto field = std::ranges::find(fields, name, &EventField::name);
    return field == fields.end() ? 0 : field->number;
  };
  const auto is = [&](char letter, uint64_t bit) {
    return number_in("type") == static_cast<uint64_t>(letter) || number_in("flag") == bit;
  };
  static const Layout kBegin = {{"B|", "pid"}, {"|", "name"}};
  static const Layout kEnd = {{"E|", "pid"}};
  static const Layout kCounter = {{"C|", "pid"}, {"|", "name"}, {"|", "value"}};
  return (is('B', 1) && write_layout(kBegin, fields, body)) ||
         (is('E', 2) && write_layout(kEnd, fields, body)) ||
         (is('C', 4) && write_layout(kCounter, fields, body));
}

}  // namespace

std::string_view shown_name(std::string_view event) {
  return event == "print" ? kMarkerEvent : event;
}

void write_body(std::string_view event, std::span<const EventField> fields, std::string& body) {
  uint64_t size = 0;
  for (const EventField& field : fields) size += field.name.size() + field.text.size();
  if (size > kMaxLineSize) {
    throw Refusal(fmt::format("an event's fields pass the limit of {} MiB, so it is damaged",
                              kMaxLineSize >> 20));
  }
  const bool is_marker = shown_name(event) == kMarkerEvent;
  if (is_marker && write_marker_of_parts(fields, body)) return;
  static const auto kLayouts = make_layouts();
  if (const auto found = kLayouts.find(shown_name(event)); found != kLayouts.end()) {
    for (const Layout& layout : found->second) {
      if (write_layout(layout, fields, body)) return;
    }
  }
  body.clear();
  // Kernels differ in what they call a marker's text.
  if (is_marker && std::ranges::count_if(fields, holds_text) == 1) {
    return line(*std::ranges::find_if(fields, holds_text), body);
  }
  for (const EventField& field : fields) {
    if (!body.empty()) body += ' ';
    plain(field, body.append(field.name) += '=');
  }
}

}  // namespace jitprobe::trace::ftrace
