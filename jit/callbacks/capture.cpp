#include "jit/callbacks/capture.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "jit/backend/backend.h"
#include "runtime/known_pages.h"

namespace jitprobe {
namespace {

uint64_t saved_word(jitprobe_context& context, RegisterBank bank, uint32_t id) {
  return *static_cast<uint64_t*>(backend::saved_register(context, bank, id, sizeof(uint64_t)));
}

void read_register(const Register& reg, jitprobe_context& context, std::span<std::byte> out) {
  if (reg.spill) {
    const uint64_t base = saved_word(context, RegisterBank::general, reg.spill->base);
    copy_readable(base + reg.spill->offset, out.data(), out.size());
    return;
  }
  std::memcpy(out.data(), backend::saved_register(context, reg.bank, reg.id, out.size()),
              out.size());
}

uint64_t evaluate(const Address& address, jitprobe_context& context) {
  const auto value_of = [&](const std::optional<Register>& reg) {
    uint64_t value = 0;
    if (reg) read_register(*reg, context, {reinterpret_cast<std::byte*>(&value), reg->size});
    return value;
  };
  const uint64_t base =
      address.anchor == 0
          ? value_of(address.base)
          : backend::label_of_anchor(saved_word(context, RegisterBank::pc, 0), address.anchor);
  uint64_t index = value_of(address.index);
  if (extends_sign(address)) index = int64_t{static_cast<int32_t>(index)};
  const uint64_t sum = base + (index * address.scale) + address.offset;
  return is_narrow(address) ? static_cast<uint32_t>(sum) : sum;
}

/// Returns the size of the text. `room` has one byte more, for a NUL.
size_t run_formatter(const Closure& closure, uint64_t bits, std::span<char> room) {
  constexpr std::string_view kMore = "...";
  const int size = closure.formatter(closure.user, bits, room.data(), room.size() + 1);
  if (size < 0) return std::string_view("the formatter failed").copy(room.data(), room.size());
  if (static_cast<size_t>(size) <= room.size()) return size;
  if (room.size() >= kMore.size()) kMore.copy(room.last(kMore.size()).data(), kMore.size());
  return room.size();
}

/// Appends the text at `end`, as much of it as a record holds.
void capture_formatted(const Capture& capture, const Closure& formatter, jitprobe_context& context,
                       ValueBuffer& buffer, size_t& end) {
  FormattedValue value{.text_offset = static_cast<uint32_t>(end)};
  const std::span bits(reinterpret_cast<std::byte*>(&value.bits), capture.size);
  bool readable = true;
  if (capture.address) {
    readable =
        copy_readable(evaluate(*capture.address, context), bits.data(), bits.size()) == bits.size();
  } else {
    read_register(capture.reg, context, bits);
  }
  const std::span room(reinterpret_cast<char*>(&buffer[end]), format::kMaxValueBytes - end);
  value.text_size = readable ? run_formatter(formatter, value.bits, room)
                             : std::string_view("unreadable").copy(room.data(), room.size());
  end += value.text_size;
  std::memcpy(&buffer[capture.offset], &value, sizeof value);
}

}  // namespace

std::span<const std::byte> capture_values(const Description& description, jitprobe_context& context,
                                          ValueBuffer& buffer) {
  const Shape& shape = *description.shape->layout;
  auto formatter = description.closures.begin();
  size_t end = shape.definition.value_bytes;
  std::fill_n(buffer.begin(), end, std::byte{0});
  for (const Capture& capture : shape.captures) {
    const Field& field = *capture.field;
    const auto stored = std::span(buffer).subspan(field.offset, field.stored_size());
    if (field.kind == FieldKind::formatted) {
      capture_formatted(capture, **formatter++, context, buffer, end);
    } else if (capture.address) {
      const auto copy = field.kind == FieldKind::c_string ? copy_readable_string : copy_readable;
      MemoryHeader header{.address = evaluate(*capture.address, context)};
      header.readable = copy(header.address, stored.data() + sizeof header, capture.size);
      std::memcpy(stored.data(), &header, sizeof header);
    } else {
      read_register(capture.reg, context, stored);
    }
  }
  return {buffer.data(), end};
}

}  // namespace jitprobe
