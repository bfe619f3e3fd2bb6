#include "trace/import/rawtrace/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "trace/import/text.h"

namespace jitprobe::trace::rawtrace {
namespace {

using Meaning = FieldFormat::Meaning;
using Place = FieldFormat::Place;

void for_each_line(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    std::string_view line = take_until(text, "\n");
    if (line.ends_with('\r')) line.remove_suffix(1);
    visit(line);
  }
}

std::optional<uint32_t> number_in(std::string_view text) { return number<uint32_t>(trim(text)); }

std::optional<uint64_t> address_in(std::string_view text) {
  text = trim(text);
  return number<uint64_t>(text.substr(text.starts_with("0x") ? 2 : 0), 16);
}

/// Fills in the name, place and meaning from a C declaration, such as "char comm[16]".
void read_declaration(std::string_view declaration, FieldFormat& field) {
  const bool is_array = declaration.ends_with(']');
  if (is_array) declaration = trim(declaration.substr(0, declaration.rfind('[')));
  const size_t name_start = declaration.find_last_of(" *]") + 1;
  field.name = declaration.substr(name_start);
  const std::string_view type = trim(declaration.substr(0, name_start));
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
    std::string_view value = take_until(line, ";");
    const std::string_view key = trim(take_until(value, ":"));
    if (key == "field") declaration = trim(value);
    if (key == "offset") offset = number_in(value);
    if (key == "size") size = number_in(value);
    if (key == "signed") is_signed = trim(value) == "1";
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
    const std::string_view key = trim(take_until(value, ":"));
    if (key == "name") {
      event = {.name = trim(value)};
      id.reset();
    } else if (key == "ID") {
      id = number_in(value);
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
    if (const auto tid = number_in(take_until(line, " "))) thread_names[*tid] = line;
  });
  for_each_line(container.thread_groups, [&](std::string_view line) {
    const auto tid = number_in(take_until(line, " "));
    const auto tgid = number_in(line);
    if (tid && tgid.value_or(0) != 0) thread_groups[*tid] = *tgid;
  });
  // 0xffffffc010a1b2c3 : "Rescheduling interrupts"
  for_each_line(container.printk_formats, [&](std::string_view line) {
    const auto address = address_in(take_until(line, ":"));
    take_until(line, "\"");
    if (address) strings[*address] = line.substr(0, line.rfind('"'));
  });
  // ffffffc010a1b2c3 T schedule. A kernel that hides addresses gives zeros.
  for_each_line(container.symbols, [&](std::string_view line) {
    const auto address = address_in(take_until(line, " "));
    take_until(line, " ");
    if (address.value_or(0) != 0) symbols[*address] = take_until(line, "\t");
  });
}

}  // namespace jitprobe::trace::rawtrace
