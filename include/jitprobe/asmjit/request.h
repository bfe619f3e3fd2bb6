// A probe on its way to an emitter, which has yet to place its labels and virtual registers.
// Include <jitprobe/asmjit.h> instead.
#pragma once

#include <jitprobe/asmjit/operands.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace jitprobe {

/// The virtual registers that were listed for a callback. What it writes here takes effect.
class VirtualRegisters {
 public:
  VirtualRegisters(Context& context, std::span<const Register> listed) {
    for (const Register& reg : listed) {
      const uint64_t address = context.gpr(reg.spill->base) + reg.spill->offset;
      values_.emplace_back(&reg, reinterpret_cast<std::byte*>(address));
    }
  }

  /// The register as numbers of type T, lowest first.
  template <typename T>
  std::span<T> lanes(const asmjit::Operand_& operand) const {
    for (const auto& [reg, bytes] : values_) {
      if (reg->virtual_id != operand.id()) continue;
      if (sizeof(T) > reg->size) {
        throw Exception(reg->name + " has only " + std::to_string(reg->size) + " bytes");
      }
      return {reinterpret_cast<T*>(bytes), reg->size / sizeof(T)};
    }
    throw Exception("a callback has only the virtual registers that are listed for it");
  }

  /// The low bytes of the register.
  template <typename T>
  T& value(const asmjit::Operand_& operand) const {
    return lanes<T>(operand)[0];
  }

 private:
  std::vector<std::pair<const Register*, std::byte*>> values_;
};

using VirtualCallback = std::function<void(Context&, const VirtualRegisters&)>;

namespace detail {

/// Visits the registers and addresses of a description, which may be const.
void visit_parts(auto& item, const auto& visit)
  requires requires { item.formatter; }
{
  visit(item.reg);
  visit(item.address);
}

void visit_parts(auto& condition, const auto& visit)  // NOLINT(misc-no-recursion)
  requires requires { condition.also; }
{
  visit(condition.reg);
  if (condition.other) visit(*condition.other);
  if (condition.address) visit(*condition.address);
  for (auto& further : condition.also) visit_parts(further, visit);
}

/// Whether a part's place is known only once the probe has been given to its emitter.
struct NeedsEmitter {
  bool& found;

  void operator()(const Register& reg) const { found = found || reg.virtual_id; }
  void operator()(const Item& item) const { visit_parts(item, *this); }
  void operator()(const Address& address) const {
    found = found || address.label || (address.base && address.base->virtual_id) ||
            (address.index && address.index->virtual_id);
  }
};

inline void embed_site(asmjit::BaseEmitter& emitter, std::span<const uint8_t> site) {
  check(emitter.embed(site.data(), site.size()), "emit", "a probe");
}

/// A probe, and the registers that its callback may read and write.
struct ProbeRequest {
  Probe probe;
  std::vector<Register> listed;
  VirtualCallback callback;
  std::vector<asmjit::Label> anchors;

  std::vector<Register*> virtual_registers() {
    std::vector<Register*> found;
    const auto note = [&](Register& reg) {
      if (reg.virtual_id) found.push_back(&reg);
    };
    for_each_part([&]<typename Part>(Part& part) {
      if constexpr (std::is_same_v<Part, Register>) {
        note(part);
      } else {
        if (part.base) note(*part.base);
        if (part.index) note(*part.index);
      }
    });
    std::ranges::for_each(listed, note);
    return found;
  }

  /// Gives each label an anchor.
  void anchor_labels(const asmjit::BaseEmitter& emitter) {
    for_each_part([&]<typename Part>(Part& part) {
      if constexpr (std::is_same_v<Part, Address>) {
        if (!part.label) return;
        const asmjit::Label label(*part.label);
        if (!emitter.JITPROBE_ASMJIT(isLabelValid, is_label_valid)(label)) {
          refuse(label, "this emitter's code has none such");
        }
        const auto known = std::ranges::find(anchors, label.id(), &asmjit::Label::id);
        part.anchor = static_cast<uint16_t>(known - anchors.begin() + 1);
        if (known == anchors.end()) anchors.push_back(label);
      }
    });
  }

  void embed(asmjit::BaseEmitter& emitter) const {
    const std::vector<uint8_t> site = emit_probe(to_probe());
    for (size_t anchor = anchors.size(); anchor > 0; --anchor) {
      check(emit_anchor(emitter, anchors[anchor - 1]), "refer to", "a label");
    }
    embed_site(emitter, site);
  }

  void for_each_part(const auto& visit) {
    if (probe.condition) visit_parts(*probe.condition, visit);
    for (Item& item : probe.items) visit_parts(item, visit);
  }

  /// Call it once the registers have their places.
  Probe to_probe() const {
    Probe whole = probe;
    if (callback) {
      whole.callback = [listed = listed, callback = callback](Context& context) {
        callback(context, VirtualRegisters(context, listed));
      };
    }
    return whole;
  }
};

}  // namespace detail
}  // namespace jitprobe
