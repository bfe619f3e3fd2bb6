#include "trace/import/rawtrace/event_decoder.h"

#include <algorithm>

namespace jitprobe::trace::rawtrace {
namespace {

using ftrace::EventField;
using Meaning = FieldFormat::Meaning;
using Place = FieldFormat::Place;
using Type = EventField::Type;

/// Every event starts so.
struct CommonFields {
  uint16_t id;
  uint8_t flags;
  uint8_t preempt_count;
  uint32_t tid;
};

/// An address further than this past a symbol is in one that the table lacks.
constexpr uint64_t kLongestFunction = 64 << 10;

std::optional<std::string_view> bytes_of(const FieldFormat& field, std::string_view payload) {
  uint64_t start = field.offset;
  uint64_t size = field.size;
  if (start + size > payload.size()) return std::nullopt;
  if (field.place == Place::to_the_end) return payload.substr(start);
  if (field.place != Place::fixed) {
    const auto location = load<uint32_t>(payload, start);
    start = (location & 0xFFFF) + (field.place == Place::rel_loc ? start + size : 0);
    size = location >> 16;
    if (start + size > payload.size()) return std::nullopt;
  }
  return payload.substr(start, size);
}

/// Of 1 to 8 bytes.
uint64_t number_in(std::string_view bytes, bool is_signed) {
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  const size_t unused_bits = 64 - 8 * bytes.size();
  return is_signed ? static_cast<int64_t>(number << unused_bits) >> unused_bits : number;
}

/// The nearest entry at most `reach` below the address.
std::string_view text_at(uint64_t address, const std::map<uint64_t, std::string_view>& table,
                         uint64_t reach) {
  auto entry = table.upper_bound(address);
  if (entry == table.begin()) return {};
  --entry;
  return address - entry->first <= reach ? entry->second : std::string_view();
}

}  // namespace

std::optional<KernelEvent> EventDecoder::decode(int64_t time, uint32_t cpu,
                                                std::string_view payload) {
  if (payload.size() < sizeof(CommonFields)) {
    ++health_[Stat::damaged_events];
    return std::nullopt;
  }
  const auto common = load<CommonFields>(payload, 0);
  const auto found = tables_.events.find(common.id);
  if (found == tables_.events.end()) {
    health_.skip("event_without_format:" + std::to_string(common.id));
    return std::nullopt;
  }
  const EventFormat& format = found->second;
  fields_.clear();
  for (const FieldFormat& field : format.fields) {
    if (add_field(field, payload)) continue;
    ++health_[Stat::damaged_events];
    return std::nullopt;
  }
  if (tables_.page.hongmeng && format.name == "sched_switch") {
    add_thread_name("pname", "prev_tid", cpu);
    add_thread_name("nname", "next_tid", cpu);
  } else if (tables_.page.hongmeng && format.name.starts_with("sched_wak")) {
    add_thread_name("pname", "pid", cpu);
  }
  ftrace::write_body(format.name, fields_, body_);

  KernelEvent event{.time = time,
                    .cpu = cpu,
                    .tid = common.tid,
                    .comm = thread_name(common.tid),
                    .flags = common.flags,
                    .preempt_count = common.preempt_count,
                    .name = ftrace::shown_name(format.name),
                    .body = body_};
  const auto group = tables_.thread_groups.find(common.tid);
  if (group != tables_.thread_groups.end()) event.tgid = group->second;
  return event;
}

bool EventDecoder::add_field(const FieldFormat& format, std::string_view payload) {
  const std::optional<std::string_view> bytes = bytes_of(format, payload);
  if (!bytes) return false;
  EventField& field = fields_.emplace_back();
  field.name = format.name;
  if (format.meaning == Meaning::text) {
    field.type = Type::text;
    field.text = bytes->substr(0, bytes->find('\0'));
  } else if (format.meaning == Meaning::bytes) {
    field.type = Type::bytes;
    field.text = *bytes;
  } else if (format.meaning == Meaning::number) {
    field.type = format.is_signed ? Type::signed_number : Type::unsigned_number;
    field.number = number_in(*bytes, format.is_signed);
  } else {
    field.type = Type::address;
    field.number = number_in(*bytes, false);
    if (format.meaning == Meaning::text_pointer) {
      field.text = text_at(field.number, tables_.strings, 0);
    } else if (format.meaning == Meaning::code_pointer) {
      field.text = text_at(field.number, tables_.symbols, kLongestFunction);
    }
  }
  return true;
}

void EventDecoder::add_thread_name(std::string_view name_field, std::string_view tid_field,
                                   uint32_t cpu) {
  if (std::ranges::count(fields_, name_field, &EventField::name) != 0) return;
  const auto tid = std::ranges::find(fields_, tid_field, &EventField::name);
  if (tid == fields_.end()) return;
  std::string_view name = thread_name(tid->number);
  if (tid->number == 0) name = idle_name_ = "tppmgr-idle-" + std::to_string(cpu);
  fields_.push_back(
      {.name = name_field, .type = Type::text, .text = name.empty() ? "<...>" : name});
}

std::string_view EventDecoder::thread_name(uint32_t tid) const {
  const auto found = tables_.thread_names.find(tid);
  return found == tables_.thread_names.end() ? std::string_view() : found->second;
}

}  // namespace jitprobe::trace::rawtrace
