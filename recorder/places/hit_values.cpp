#include "recorder/places/hit_values.h"

#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "jit/backend/registers.h"
#include "machine.h"
#include "printer/registers.h"
#include "recorder/places/captures.h"
#include "recorder/samples/unwinding.h"

namespace jitprobe::places {
namespace {

constexpr uint32_t kStackCopy = 2 << 10;
constexpr size_t kMostRegisters = 32;

}  // namespace

HitValues::HitValues(const Place& place)
    : shape_(lay_out_shape(probe_for(place), register_model())), index_of_(kMostRegisters) {
  for (size_t index = 0; const std::string_view name : general_registers(machine::kArchitecture)) {
    index_of_[register_named(name).id] = index++;
  }
}

perf_event_attr HitValues::attributes(uint64_t address) const {
  perf_event_attr attributes = {.type = PERF_TYPE_BREAKPOINT};
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = address;
  attributes.bp_len = machine::kArchitecture == format::Architecture::x86_64 ? 8 : 4;
  attributes.remove_on_exec = 1;
  attributes.sample_period = 1;
  if (!shape_->captures.empty()) {
    attributes.sample_type |= PERF_SAMPLE_REGS_USER;
    attributes.sample_regs_user = sampling::kRegisterMask;
  }
  if (shape_->reads_memory) {
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = kStackCopy;
  }
  return attributes;
}

uint64_t HitValues::value_of(const Register& reg, Registers registers) const {
  const uint64_t whole = registers[index_of_[reg.id]];
  const uint64_t part = reg.bank == RegisterBank::general_high_byte ? whole >> 8 : whole;
  return part & (UINT64_MAX >> (64 - (8 * reg.size)));
}

uint64_t HitValues::address_of(const Address& address, Registers registers) const {
  const uint64_t sum = (address.base ? value_of(*address.base, registers) : 0) +
                       (address.index ? value_of(*address.index, registers) * address.scale : 0) +
                       address.offset;
  return is_narrow(address) ? static_cast<uint32_t>(sum) : sum;
}

bool HitValues::fill(const perf::Record& hit, std::span<std::byte> values) const {
  perf::Fields fields(hit.body);
  std::array<uint64_t, kMostRegisters> registers{};
  if (fields.take<uint64_t>() != PERF_SAMPLE_REGS_ABI_NONE) {
    std::ranges::copy(fields.bytes(8 * general_registers(machine::kArchitecture).size()),
                      reinterpret_cast<std::byte*>(registers.data()));
  }
  const auto room = fields.bytes(fields.take<uint64_t>());
  const auto stack = perf::Fields(room).bytes(fields.take<uint64_t>());
  const uint64_t top = registers[index_of_[register_model().stack_pointer]];

  bool is_whole = true;
  for (const Capture& capture : shape_->captures) {
    std::byte* const to = &values[capture.offset];
    if (!capture.address) {
      const uint64_t value = value_of(capture.reg, registers);
      std::memcpy(to, &value, capture.size);
      continue;
    }
    const uint64_t address = address_of(*capture.address, registers);
    auto bytes = stack.subspan(std::min<uint64_t>(address - top, stack.size()));
    bytes = bytes.first(std::min<size_t>(bytes.size(), capture.size));
    const auto nul = std::ranges::find(bytes, std::byte{0});
    if (capture.field->kind == FieldKind::c_string && nul != bytes.end()) {
      bytes = {bytes.begin(), nul + 1};
    } else if (bytes.size() < capture.size) {
      is_whole = false;
    }
    const MemoryHeader header = {address, bytes.size()};
    std::memcpy(to, &header, sizeof header);
    std::ranges::copy(bytes, to + sizeof header);
  }
  return is_whole;
}

}  // namespace jitprobe::places
