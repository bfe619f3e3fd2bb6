// A plan is a probe whose values have no place yet. It travels as bytes, so that a module or an
// object holds all that its probes need, however it is cloned or cached:
//
//   IR       A call of a placeholder has the plan as an attribute, and the values as arguments.
//   Object   A patchpoint reserves the site. Its id leads to the plan, in a section of plans, and
//            its stack map says where the values are.
//   Memory   The linker has replaced the patchpoint's NOPs with the site.
#pragma once

#include <jitprobe/probe.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace jitprobe::orc {

constexpr std::string_view kPlanSection = ".jitprobe_plans";

// The symbols that block counts use: see jitprobe_locate_counters. That of a counter ends in the
// offset of its plan.
constexpr const char* kCountersSymbol = "__jitprobe_counters";
constexpr const char* kFinderSymbol = "__jitprobe_finder";
constexpr const char* kCounterSymbol = "__jitprobe_counter_";

/// The high half of our patchpoints' ids. The low half is the plan's offset in the section.
constexpr uint64_t kPatchpointTag = 0x6a70'7262;

/// LLVM's fast register allocator wants a register for each value, and exits if it runs out. So a
/// probe's further values are stored in the frame, and the stack map has their addresses.
constexpr size_t kMostValuesInPlace = 10;

/// Stands for the probe's next value, in an item's register or as the base of its address.
inline Register unplaced(RegisterBank bank = RegisterBank::general, uint8_t size = 8) {
  return {.bank = bank, .size = size, .virtual_id = 0};
}

std::string encode_plan(const Probe& plan);

/// Reads the plan at the start of `bytes`. Throws if it is cut off.
Probe decode_plan(std::string_view bytes);

/// Where a stack map says that a value is.
struct Place {
  enum class Kind : uint8_t { in_register, in_frame, frame_address, constant };

  Kind kind;
  uint32_t dwarf_register = 0;
  /// The first bit in the register, the offset from it, or the constant.
  int64_t number = 0;
};

/// Makes a plan a probe.
void place_values(Probe& plan, std::span<const Place> places);

}  // namespace jitprobe::orc
