// Native code often keeps no frame pointer, and generated code has no unwind tables. So each step
// takes a table if there is one. Past the stack's copy, only the kernel's frame pointers are left.
#include "recorder/samples/unwinding.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "probes/stored_values.h"

namespace jitprobe::sampling {
namespace {

using symbols::FrameRule;
using symbols::Place;

// DWARF and the kernel agree on these two numbers.
constexpr uint16_t kRbp = 6;
constexpr uint16_t kRsp = 7;
constexpr size_t kHeadSize = 256;

constexpr FrameRule kByFramePointer = {.base = kRbp, .offset = 16, .saved_frame = -16};

constexpr FrameRule with_pushed(int32_t bytes) { return {.base = kRsp, .offset = bytes + 8}; }

/// Of `push rbp; mov rbp, rsp`, in either encoding.
size_t offset_of_prologue(std::string_view head) {
  return std::min(head.find("\x55\x48\x89\xe5"), head.find("\x55\x48\x8b\xec"));
}

/// The seven bytes before a return address.
bool ends_with_call(std::string_view bytes) {
  const auto is_indirect = [&](size_t size, uint8_t mode) {
    return bytes.end()[-size] == '\xff' && (bytes.end()[1 - size] & 0xf8) == (mode << 6 | 0x10);
  };
  return bytes.size() == 7 && (bytes[2] == '\xe8' || is_indirect(2, 3) || is_indirect(2, 0) ||
                               is_indirect(3, 0) || is_indirect(3, 1) || is_indirect(4, 1) ||
                               is_indirect(6, 0) || is_indirect(6, 2) || is_indirect(7, 2));
}

class Unwinder {
 public:
  Unwinder(const ThreadState& state, symbols::AddressSpace& space, Stack& stack)
      : state_(state), space_(space), stack_(stack) {}

  void run() {
    while (stack_.frames.size() < blocks::kMaxFrames / 2) {
      const FrameRule rule = rule_for(stack_.frames.back());
      if (rule.is_outermost || (rule.base != kRsp && rule.base != kRbp)) return;
      const uint64_t callers_rsp = (rule.base == kRsp ? rsp_ : rbp_) + rule.offset;
      if (callers_rsp <= rsp_ || callers_rsp % 8 != 0) return;
      const std::optional<uint64_t> return_address = word_at(callers_rsp - 8);
      if (!return_address) return leave_copy(rule.base == kRsp);
      std::optional<Place> caller = space_.calling_before(*return_address);
      if (!caller) return;
      // In an epilogue it has been popped, and the table may not say so.
      if (rule.saved_frame) rbp_ = word_at(callers_rsp + *rule.saved_frame).value_or(rbp_);
      rsp_ = callers_rsp;
      stack_.frames.push_back(std::move(*caller));
    }
    stack_.is_cut = true;
  }

 private:
  std::optional<uint64_t> word_at(uint64_t address) const {
    const uint64_t offset = address - state_.registers[kRsp];
    if (offset >= state_.stack.size() || state_.stack.size() - offset < 8) return std::nullopt;
    return load<uint64_t>(state_.stack.subspan(offset));
  }

  /// The kernel's chain is of use only if it has come to the frame that we are at.
  void leave_copy(bool has_more_frames) {
    stack_.is_cut = has_more_frames;
    std::optional<uint64_t> frame = state_.registers[kRbp];
    for (size_t i = 0; frame && i <= state_.chain.size(); ++i, frame = word_at(*frame)) {
      if (*frame != rbp_) continue;
      if (rbp_ >= rsp_) follow_chain(state_, i, space_, stack_);
      return;
    }
  }

  FrameRule rule_for(const Place& place) {
    if (place.elf != nullptr) {
      if (const auto rule = place.elf->rule_at(place.address_in_elf, kRbp)) return *rule;
    }
    symbols::Routine& routine = *place.routine;
    const bool is_running = stack_.frames.size() == 1;
    if (!is_running && routine.size > 32) return kByFramePointer;
    if (!routine.head) routine.head = space_.bytes_of(routine, kHeadSize);
    const std::string_view head = *routine.head;
    const std::string_view next =
        head.substr(std::min<size_t>(place.offset + (is_running ? 0 : 1), head.size()));
    // `add rsp, 8; ret`: CPython's trampolines are no more than a call between the two.
    if (next.starts_with("\x48\x83\xc4\x08\xc3")) return with_pushed(8);
    if (!is_running) return kByFramePointer;

    const size_t prologue = offset_of_prologue(head);
    if (prologue != head.npos && place.offset == prologue + 1) return with_pushed(8);
    const bool may_lack_frame = place.offset <= prologue || next.starts_with('\xc3');
    return may_lack_frame && has_return_address_on_top() ? with_pushed(0) : kByFramePointer;
  }

  bool has_return_address_on_top() {
    const std::optional<uint64_t> top = word_at(rsp_);
    return top && ends_with_call(space_.bytes_at(*top - 7, 7));
  }

  const ThreadState& state_;
  symbols::AddressSpace& space_;
  Stack& stack_;
  uint64_t rsp_ = state_.registers[kRsp];
  uint64_t rbp_ = state_.registers[kRbp];
};

}  // namespace

const uint64_t kRegisterMask = 0xff'00ff;
const bool kUsesStackCopy = true;

void unwind(const ThreadState& state, symbols::AddressSpace& space, Stack& stack) {
  state.registers.empty() ? follow_chain(state, 0, space, stack)
                          : Unwinder(state, space, stack).run();
}

}  // namespace jitprobe::sampling
