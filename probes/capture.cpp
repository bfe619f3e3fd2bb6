#include "probes/capture.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>

#include "runtime/hit_safe.h"

namespace jitprobe {
namespace {

constexpr uint64_t kSmallestPage = 4096;

/// Returns how many bytes were copied. A probe may read what a sanitizer has poisoned.
[[gnu::no_sanitize_address]] size_t copy_readable(uint64_t address, std::span<std::byte> out,
                                                  bool stop_after_nul) {
  for (size_t i = 0; i < out.size(); ++i, ++address) {
    if ((i == 0 || address % kSmallestPage == 0) && !is_readable(address)) return i;
    out[i] = *reinterpret_cast<const volatile std::byte*>(address);
    if (stop_after_nul && out[i] == std::byte{0}) return i + 1;
  }
  return out.size();
}

void read_register(const Register& reg, Context& context, std::span<std::byte> out) {
  if (reg.spill) {
    copy_readable(context.gpr(reg.spill->base) + reg.spill->offset, out, false);
    return;
  }
  std::memcpy(out.data(), saved_register(reg, context, out.size()), out.size());
}

uint64_t evaluate(const Address& address, Context& context) {
  const auto value_of = [&](const std::optional<Register>& reg) {
    uint64_t value = 0;
    if (reg) read_register(*reg, context, {reinterpret_cast<std::byte*>(&value), reg->size});
    return value;
  };
  uint64_t index = value_of(address.index);
  if (extends_sign(address)) index = int64_t{static_cast<int32_t>(index)};
  const uint64_t sum = value_of(address.base) + (index * address.scale) + address.offset;
  return is_narrow(address) ? static_cast<uint32_t>(sum) : sum;
}

std::string run_formatter(const Capture& capture, uint64_t bits) {
  try {
    return capture.formatter(bits);
  } catch (const std::exception& error) {
    return std::string("the formatter threw: ") + error.what();
  } catch (...) {
    return "the formatter threw";
  }
}

/// Appends the text at `end`, as much of it as a record holds.
void capture_formatted(const Capture& capture, Context& context, ValueBuffer& buffer, size_t& end) {
  FormattedValue value{.text_offset = static_cast<uint32_t>(end)};
  const std::span bits(reinterpret_cast<std::byte*>(&value.bits), capture.size);
  bool readable = true;
  if (capture.address) {
    readable = copy_readable(evaluate(*capture.address, context), bits, false) == bits.size();
  } else {
    read_register(capture.reg, context, bits);
  }
  std::string text = readable ? run_formatter(capture, value.bits) : "unreadable";
  const size_t room = buffer.size() - end;
  if (text.size() > room && room >= 3) text.replace(room - 3, std::string::npos, "...");
  value.text_size = text.copy(reinterpret_cast<char*>(buffer.data() + end), room);
  end += value.text_size;
  std::memcpy(&buffer[capture.field->offset], &value, sizeof value);
}

}  // namespace

// The kernel reads the new signal mask before it looks at the operation, which here is invalid.
bool is_readable(uint64_t address) {
  const uint64_t word = machine::without_tag(address) & ~uint64_t{7};
  return word != 0 && system_call(SYS_rt_sigprocmask, -1, word, 0, 8) != -EFAULT;
}

void* saved_register(const Register& reg, Context& context, size_t size) {
  switch (reg.bank) {
    case RegisterBank::general: return &context.gpr(reg.id);
    case RegisterBank::general_high_byte:
      return reinterpret_cast<std::byte*>(&context.gpr(reg.id)) + 1;
    case RegisterBank::vector: return context.vector(reg.id, size).data();
    case RegisterBank::mask: return &context.mask(reg.id);
    // Each architecture saves this bank as consecutive words.
    case RegisterBank::flags: return &context.flags() + reg.id;
    case RegisterBank::pc: break;
  }
  return &context.pc();
}

std::span<const std::byte> capture_values(const Site& site, Context& context, ValueBuffer& buffer) {
  size_t end = site.definition.value_bytes;
  std::fill_n(buffer.begin(), end, std::byte{0});
  for (const Capture& capture : site.captures) {
    const Field& field = *capture.field;
    const auto stored = std::span(buffer).subspan(field.offset, field.stored_size());
    if (capture.formatter) {
      capture_formatted(capture, context, buffer, end);
    } else if (capture.address) {
      MemoryHeader header{.address = evaluate(*capture.address, context)};
      header.readable = copy_readable(header.address, stored.subspan(sizeof header),
                                      field.kind == FieldKind::c_string);
      std::memcpy(stored.data(), &header, sizeof header);
    } else {
      read_register(capture.reg, context, stored);
    }
  }
  return {buffer.data(), end};
}

}  // namespace jitprobe
