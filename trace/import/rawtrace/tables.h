// What the text tables of a rawtrace say: how events and pages are laid out, and the names of
// threads and addresses. Any table may be missing, and later entries win.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trace/import/rawtrace/container.h"

namespace jitprobe::trace::rawtrace {

inline constexpr size_t kMaxFields = 256;
inline constexpr uint32_t kMaxPageSize = 1 << 20;

struct FieldFormat {
  enum class Place : uint8_t {
    fixed,
    to_the_end,
    data_loc,  ///< the field holds an offset from the event's start, and a length
    rel_loc,   ///< likewise, from the field's end
  };
  enum class Meaning : uint8_t { number, text, bytes, pointer, text_pointer, code_pointer };

  std::string_view name;
  uint32_t offset = 0;
  uint32_t size = 0;
  bool is_signed = false;
  Place place = Place::fixed;
  Meaning meaning = Meaning::number;
};

struct EventFormat {
  std::string_view name;
  std::vector<FieldFormat> fields;  ///< without the common ones
};

struct PageFormat {
  bool hongmeng = false;
  uint32_t word_size = 8;  ///< the kernel's
  uint32_t size = 4096;
};

/// Its text stays in the container.
struct Tables {
  explicit Tables(const Container& container);

  std::unordered_map<uint32_t, EventFormat> events;  ///< by id
  PageFormat page;
  std::unordered_map<uint32_t, std::string_view> thread_names;
  std::unordered_map<uint32_t, uint32_t> thread_groups;
  std::map<uint64_t, std::string_view> strings;  ///< by address
  std::map<uint64_t, std::string_view> symbols;
};

}  // namespace jitprobe::trace::rawtrace
