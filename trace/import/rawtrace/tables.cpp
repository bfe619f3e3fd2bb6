#include "trace/import/rawtrace/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

namespace jitprobe::trace::rawtrace {
namespace {

using Meaning = FieldFormat::Meaning;
using Place = FieldFormat::Place;

/// Takes from `text` all up to the separator, and that too.
std::string_view take_until(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

void for_each_line(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    std::string_view line = take_until('\n', text);
    if (line.ends_with('\r')) line.remove_suffix(1);
    visit(line);
  }
}

template <typename Number>
std::optional<Number> number_in(std::string_view text, int base = 10) {
  text = trimmed(text);
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  Number number = 0;
  const char* start = text.data();
  const char* end = start + text.size();
  const auto result = std::from_chars(start, end, number, base);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return number;
}

/// Fills in the name, place and meaning from a C declaration, such as "char comm[16]".
void read_declaration(std::string_view declaration, FieldFormat& field) {
  const bool is_array = declaration.ends_with(']');
  if (is_array) declaration = trimmed(declaration.substr(0, declaration.rfind('[')));
  const size_t name_start = declaration.find_last_of(" *]") + 1;
  field.name = declaration.substr(name_start);
  const std::string_view type = trimmed(declaration.substr(0, name_start));
  const bool is_char = type == "char" || type == "const char";
  const bool is_word = field.size == 1 || field.size == 2 || field.size == 4 || field.size == 8;

  if (field.size == 4 && (type.starts_with("__data_loc") || type.starts_with("__rel_loc"))) {
    field.place = type.starts_with("__rel_loc") ? Place::rel_loc : Place::data_loc;
    const bool is_text = type.ends_with("_loc char[]") || type.ends_with("const char[]");
    field.meaning = is_text ? Meaning::text : Meaning::bytes;
  } else if (is_array || !is_word) {
    if (field.size == 0) field.place = Place::to_the_end;
    // HongMeng's `ninfo` holds bits, whatever its type.
    field.meaning = is_char && field.name != "ninfo" ? Meaning::text : Meaning::bytes;
  } else if (type == "const char *" || type == "char *") {
    field.meaning = Meaning::text_pointer;
  } else if (type.ends_with('*')) {
    const bool is_code = field.name == "function" || field.name == "func" || field.name == "caller";
    field.meaning = is_code ? Meaning::code_pointer : Meaning::pointer;
  }
}

/// Reads "field:char comm[16]; offset:8; size:16; signed:0;".
std::optional<FieldFormat> field_in(std::string_view line) {
  std::string_view declaration;
  std::optional<uint32_t> offset;
  std::optional<uint32_t> size;
  bool is_signed = false;
  while (!line.empty()) {
    std::string_view value = take_until(';', line);
    const std::string_view key = trimmed(take_until(':', value));
    if (key == "field") declaration = trimmed(value);
    if (key == "offset") offset = number_in<uint32_t>(value);
    if (key == "size") size = number_in<uint32_t>(value);
    if (key == "signed") is_signed = trimmed(value) == "1";
  }
  if (declaration.empty() || !offset || !size) return std::nullopt;
  FieldFormat field{.offset = *offset, .size = *size, .is_signed = is_signed};
  read_declaration(declaration, field);
  return field;
}

/// A description that is damaged or cut off is left out, so its events count as having no format.
std::unordered_map<uint32_t, EventFormat> read_event_formats(std::string_view text) {
  std::unordered_map<uint32_t, EventFormat> events;
  EventFormat event;
  std::optional<uint32_t> id;
  for_each_line(text, [&](std::string_view line) {
    std::string_view value = line;
    const std::string_view key = trimmed(take_until(':', value));
    if (key == "name") {
      event = {.name = trimmed(value)};
      id.reset();
    } else if (key == "ID") {
      id = number_in<uint32_t>(value);
    } else if (key == "field") {
      const std::optional<FieldFormat> field = field_in(line);
      if (!field) id.reset();
      if (field && !field->name.starts_with("common_")) event.fields.push_back(*field);
      if (event.fields.size() > kMaxFields) {
        throw Refusal(fmt::format("an event's format passes the limit of {} fields", kMaxFields));
      }
    } else if (key == "print fmt") {
      if (id && !event.name.empty()) events[*id] = std::move(event);
      event = {};
    }
  });
  return events;
}

/// For a file that was cut off before its page format. A marker's `ip` is one word.
uint32_t word_size_by_markers(const std::unordered_map<uint32_t, EventFormat>& events) {
  for (const auto& [id, event] : events) {
    if (event.name != "print") continue;
    const auto ip = std::ranges::find(event.fields, "ip", &FieldFormat::name);
    if (ip != event.fields.end() && ip->size == 4) return 4;
  }
  return 8;
}

void read_page_format(std::string_view text, PageFormat& page) {
  for_each_line(text, [&](std::string_view line) {
    const std::optional<FieldFormat> field = field_in(line);
    if (!field || field->name != "data") return;
    const uint64_t size = uint64_t{field->offset} + field->size;
    if ((field->offset != 12 && field->offset != 16) || size < 1024 || size > kMaxPageSize) {
      throw Refusal(fmt::format(
          "its pages have {} bytes and a header of {}; we read pages of 1 to {} KiB, with a header "
          "of 12 or 16",
          size, field->offset, kMaxPageSize >> 10));
    }
    page.word_size = field->offset - 8;
    page.size = size;
  });
}

}  // namespace

Tables::Tables(const Container& container)
    : events(read_event_formats(container.event_formats)),
      page{.hongmeng = container.hongmeng, .word_size = word_size_by_markers(events)} {
  if (!page.hongmeng) read_page_format(container.page_format, page);

  for_each_line(container.thread_names, [&](std::string_view line) {
    if (const auto tid = number_in<uint32_t>(take_until(' ', line))) thread_names[*tid] = line;
  });
  for_each_line(container.thread_groups, [&](std::string_view line) {
    const auto tid = number_in<uint32_t>(take_until(' ', line));
    const auto tgid = number_in<uint32_t>(line);
    if (tid && tgid.value_or(0) != 0) thread_groups[*tid] = *tgid;
  });
  // 0xffffffc010a1b2c3 : "Rescheduling interrupts"
  for_each_line(container.printk_formats, [&](std::string_view line) {
    const auto address = number_in<uint64_t>(take_until(':', line), 16);
    take_until('"', line);
    if (address) strings[*address] = line.substr(0, line.rfind('"'));
  });
  // ffffffc010a1b2c3 T schedule. A kernel that hides addresses gives zeros.
  for_each_line(container.symbols, [&](std::string_view line) {
    const auto address = number_in<uint64_t>(take_until(' ', line), 16);
    take_until(' ', line);
    if (address.value_or(0) != 0) symbols[*address] = take_until('\t', line);
  });
}

}  // namespace jitprobe::trace::rawtrace
