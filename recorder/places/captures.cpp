#include "recorder/places/captures.h"

#include <algorithm>

#include "jit/backend/registers.h"
#include "probes/capture_list.h"

namespace jitprobe::places {
namespace {

constexpr uint32_t kLongestString = 64;
constexpr uint64_t kMostBytes = 1024;

Register general_register(const CaptureItem& item, std::string_view name) {
  for (const char* wasm : {"arg", "local", "global", "result"}) {
    if (name.starts_with(wasm)) {
      refuse_capture(item,
                     "--at is for machine code; use --wasm-functions, or `wasm instrument --at`");
    }
  }
  const Register& reg = register_named(name);
  if (reg.bank != RegisterBank::general && reg.bank != RegisterBank::general_high_byte) {
    refuse_capture(item, "a breakpoint gives only the general registers");
  }
  return reg;
}

Address address_of(const CaptureItem& item) {
  Address address = {.offset = item.offset};
  for (const CaptureItem::Term& term : item.terms) {
    const bool is_base = !address.base && term.scale == 1;
    if (!is_base && address.index) refuse_capture(item, "an address has one base and one index");
    (is_base ? address.base : address.index) = general_register(item, term.name);
    if (!is_base) address.scale = static_cast<uint8_t>(std::min<uint64_t>(term.scale, UINT8_MAX));
  }
  return address;
}

Item item_of(const CaptureItem& item) {
  if (!item.is_memory) return {.kind = ItemKind::value, .reg = general_register(item, item.text)};
  Item memory = {.kind = ItemKind::word, .text = item.text, .address = address_of(item)};
  const auto bytes = item.type.starts_with("bytes") ? parse_unsigned(item.type.substr(5)) : 0;
  if (const auto type = value_type_named(item.type.empty() ? "u64" : item.type)) {
    memory.type = *type;
  } else if (item.type == "string") {
    memory.kind = ItemKind::c_string;
    memory.size = kLongestString;
  } else if (bytes && *bytes > 0 && *bytes <= kMostBytes) {
    memory.kind = ItemKind::memory;
    memory.size = static_cast<uint32_t>(*bytes);
  } else {
    refuse_capture(item,
                   "memory is i8 to i64, u8 to u64, f32, f64, string, or bytes1 to bytes1024");
  }
  return memory;
}

}  // namespace

Probe probe_for(const Place& place) {
  Probe probe = {.kind = place.counts_only ? ProbeKind::count : ProbeKind::snapshot};
  if (!place.captures.empty()) {
    std::ranges::transform(parse_capture_list(place.captures), std::back_inserter(probe.items),
                           item_of);
  } else if (!place.counts_only) {
    for (const Register& reg : register_model().general_table) {
      if (reg.bank == RegisterBank::general)
        probe.items.push_back({.kind = ItemKind::value, .reg = reg});
    }
  }
  lay_out_shape(probe, register_model());
  return probe;
}

}  // namespace jitprobe::places
