// Probes on the virtual registers of a Compiler. Include <jitprobe/asmjit.h> instead.
//
// Each is copied to a stack slot by a plain move, which leaves the flags alone and needs one
// physical register at a time. Once AsmJit has allocated registers, those moves tell where the
// slots are, and a pass of ours puts the site behind them.
#pragma once

#include <jitprobe/asmjit/request.h>

#ifndef ASMJIT_NO_COMPILER
#ifdef __aarch64__
#include <jitprobe/asmjit/a64_slots.h>
#else
#include <jitprobe/asmjit/x86_slots.h>
#endif
#endif

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace jitprobe::detail {

#ifndef ASMJIT_NO_COMPILER

/// The Compiler owns it, so a probe needs no MacroAssembler to outlive the call that emits it.
class ProbePass : public asmjit::Pass {
 public:
  using Compiler = slots::Compiler;

  static ProbePass& of(Compiler& cc) {
    if (cc.JITPROBE_ASMJIT(passByName, pass_by_name)(kName) == nullptr) {
      check(cc.JITPROBE_ASMJIT(addPassT<ProbePass>(cc), add_pass<ProbePass>()), "add", "a pass");
    }
    return *static_cast<ProbePass*>(cc.JITPROBE_ASMJIT(passByName, pass_by_name)(kName));
  }

  explicit ProbePass(asmjit::BaseBuilder& builder)
      : JITPROBE_ASMJIT(Pass(kName), Pass(builder, kName)), cc_(static_cast<Compiler&>(builder)) {}

  void add(ProbeRequest request) {
    if (cc_.func() == nullptr) throw Exception("virtual registers exist only inside a function");
    const std::vector<Register*> registers = request.virtual_registers();
    for (Register* reg : registers) describe(*reg);
    for (Register& reg : request.listed) {
      reg.size = whole_size(reg);
      if (reg.bank == RegisterBank::general_high_byte) {
        throw Exception("list the whole of " + reg.name + ", not its high byte");
      }
    }
    check_probe(request.to_probe());

    Pending pending;
    for (const Register* reg : registers) {
      if (!pending.stores.contains(*reg->virtual_id)) {
        pending.last_store = pending.stores[*reg->virtual_id] = store(*reg);
      }
    }
    for (const Register& reg : request.listed) {
      check(slots::load(cc_, whole(reg), slot(reg)), "load", reg.name);
      pending.loads.push_back(cc_.cursor()->as<asmjit::InstNode>());
    }
    pending.request = std::move(request);
    pending_.push_back(std::move(pending));
  }

  asmjit::Error run(JITPROBE_ASMJIT(asmjit::Zone*, asmjit::Arena&) /*memory*/,
                    asmjit::Logger* /*logger*/) override {
    try {
      for (Pending& pending : std::exchange(pending_, {})) emit_site(pending);
      return asmjit::kErrorOk;
    } catch (const std::exception& error) {
      return cc_.JITPROBE_ASMJIT(reportError, report_error)(
          asmjit::JITPROBE_ASMJIT(kErrorInvalidState, Error::kInvalidState), error.what());
    }
  }

 private:
  static constexpr const char* kName = "jitprobe";

  struct Pending {
    ProbeRequest request;
    std::map<uint32_t, asmjit::InstNode*> stores;  // by virtual id
    asmjit::InstNode* last_store = nullptr;
    std::vector<asmjit::InstNode*> loads;
  };

  const asmjit::VirtReg& lookup(const Register& reg) const {
    if (!cc_.JITPROBE_ASMJIT(isVirtIdValid, is_virt_id_valid)(*reg.virtual_id)) {
      throw Exception("can't capture a virtual register that this Compiler did not make");
    }
    return *cc_.JITPROBE_ASMJIT(virtRegById, virt_reg_by_id)(*reg.virtual_id);
  }

  /// The base of a `newStack` operand is a virtual register too, and stands for its address.
  bool is_stack(const Register& reg) const {
    return lookup(reg).JITPROBE_ASMJIT(isStack, is_stack_area)();
  }

  /// Whichever part of it the operand names.
  uint8_t whole_size(const Register& reg) const {
    if (is_stack(reg)) return 8;
    const uint32_t size = lookup(reg).JITPROBE_ASMJIT(virtSize, virt_size)();
    return static_cast<uint8_t>(std::max(size, slots::narrowest(reg.bank)));
  }

  void describe(Register& reg) const {
    reg.name = lookup(reg).name();
    if (reg.name.empty()) {
      reg.name = '%' + std::to_string(*reg.virtual_id - asmjit::Operand::kVirtIdMin);
    }
    reg.spill = Spill{};
    // Beyond its own size, a register has whatever the allocator left there.
    reg.size = std::min(reg.size, whole_size(reg));
    if (reg.bank == RegisterBank::general_high_byte && whole_size(reg) == 1) {
      throw Exception("can't capture the high byte of " + reg.name + ": it has only one byte");
    }
  }

  Register whole(Register reg) const {
    reg.size = whole_size(reg);
    return reg;
  }

  /// All of a function's probes share a register's slot, so the frame does not grow with them.
  const slots::Mem& slot(const Register& reg) {
    const auto [it, is_new] = slots_.try_emplace({cc_.func(), *reg.virtual_id});
    const uint32_t size = whole_size(reg);
    if (is_new) it->second = cc_.JITPROBE_ASMJIT(newStack, new_stack)(size, std::min(size, 16U));
    return it->second;
  }

  asmjit::InstNode* store(const Register& reg) {
    Register value = whole(reg);
    if (is_stack(reg)) {
      const GeneralRegister address = cc_.JITPROBE_ASMJIT(newIntPtr, new_gp_ptr)();
      slots::Mem area(address, 0);
      area.JITPROBE_ASMJIT(setBaseId, set_base_id)(*reg.virtual_id);
      area.JITPROBE_ASMJIT(setRegHome, set_reg_home)();
      check(slots::load_address(cc_, address, area), "find", reg.name);
      value.virtual_id = address.id();
    }
    check(slots::store(cc_, value, slot(reg)), "store", reg.name);
    return cc_.cursor()->as<asmjit::InstNode>();
  }

  void emit_site(Pending& pending) {
    // AsmJit removes code that can't be reached.
    if (!pending.last_store->JITPROBE_ASMJIT(isActive, is_active)()) return;
    for (Register* reg : pending.request.virtual_registers()) {
      const slots::Mem& place = slots::stored_to(*pending.stores.at(*reg->virtual_id));
      reg->spill = {.base = static_cast<uint8_t>(place.JITPROBE_ASMJIT(baseId, base_id)()),
                    .offset = static_cast<int32_t>(place.offset())};
      if (reg->bank == RegisterBank::general_high_byte) ++reg->spill->offset;
    }
    asmjit::BaseNode* const cursor = cc_.cursor();
    cc_.JITPROBE_ASMJIT(setCursor, set_cursor)(pending.last_store);
    pending.request.embed(cc_);
    for (const auto& [id, move] : pending.stores) slots::reach_slot(cc_, *move);
    for (asmjit::InstNode* move : pending.loads) slots::reach_slot(cc_, *move);
    cc_.JITPROBE_ASMJIT(setCursor, set_cursor)(cursor);
  }

  Compiler& cc_;
  std::vector<Pending> pending_;
  std::map<std::pair<const asmjit::FuncNode*, uint32_t>, slots::Mem> slots_;
};

#endif

inline void emit_request(asmjit::BaseEmitter& emitter, ProbeRequest request) {
  request.anchor_labels(emitter);
  if (request.virtual_registers().empty()) {
    request.embed(emitter);
    return;
  }
#ifndef ASMJIT_NO_COMPILER
  if (emitter.JITPROBE_ASMJIT(isCompiler, is_compiler)()) {
    ProbePass::of(static_cast<slots::Compiler&>(emitter)).add(std::move(request));
    return;
  }
#endif
  throw Exception("can't capture a virtual register: give the MacroAssembler its Compiler");
}

}  // namespace jitprobe::detail
