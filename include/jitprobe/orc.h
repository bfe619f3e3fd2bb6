// Probes for JITs that are built on LLVM's ORC. Link with jitprobe::orc.
//
//   jitprobe::orc::attach(*jit, {.functions = {"*"}});
//   jitprobe::orc::Probes(builder).snapshot("row", index, jitprobe::orc::word<double>(price));
#pragma once

#include <jitprobe/probe.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace llvm {
class IRBuilderBase;
class Value;
namespace orc {
class LLJIT;
}
}  // namespace llvm

namespace jitprobe::orc {

/// What to instrument. A shell pattern may match a function's symbol, its demangled name, or that
/// name without its parameters.
struct Options {
  /// Each call of these is a slice that has the function's name.
  std::vector<std::string> functions;
  /// Each basic block of these is counted, as "FUNCTION:LABEL", or "FUNCTION:INDEX" without a
  /// label.
  std::vector<std::string> blocks;
  /// Whether slices have the arguments and the result.
  bool values = true;
  /// The blocks of `functions` are counted too, and there are no slices.
  bool counts_only = false;
  /// These have neither slices nor counts.
  std::vector<std::string> exclude;
  /// Of `functions`, those that are too small to time have no slices.
  bool leaves_out_small = false;
};

/// From now on, all that an LLJIT or an LLLazyJIT compiles is instrumented and put in the trace.
/// Call it once, while the JIT is not compiling. Throws if the JIT is not on JITLink.
JITPROBE_API void attach(llvm::orc::LLJIT& jit, Options options = {});

/// One item of a probe in IR.
struct Operand {
  Operand(llvm::Value* captured) : item{.kind = ItemKind::value}, value(captured) {}
  Operand(const char* text) : item{.text = text} {}
  Operand(std::string text) : item{.text = std::move(text)} {}
  /// AllRegisters, GeneralRegisters or PCRegister.
  Operand(Item registers) : item(std::move(registers)), is_registers(true) {}
  Operand(Item memory, llvm::Value* pointer) : item(std::move(memory)), value(pointer) {}

  Item item;
  llvm::Value* value = nullptr;
  bool is_registers = false;
};

/// Shows a value or memory under this name, in place of the one that it has in the IR.
inline Operand named(std::string name, Operand operand) {
  operand.item.text = std::move(name);
  return operand;
}

template <typename T>
Operand word(llvm::Value* pointer) {
  return {{.kind = ItemKind::word, .type = value_type_of<T>()}, pointer};
}

inline Operand memory(llvm::Value* pointer, uint32_t size) {
  return {{.kind = ItemKind::memory, .size = size}, pointer};
}

inline Operand c_string(llvm::Value* pointer, uint32_t max_size = 128) {
  return {{.kind = ItemKind::c_string, .size = max_size}, pointer};
}

/// Inserts probes where a builder stands. Each throws if an item can't be captured, and then
/// leaves the IR as it was. The module may be optimized, cloned and stored like any other.
class JITPROBE_API Probes {
 public:
  explicit Probes(llvm::IRBuilderBase& builder) : builder_(&builder) {}

  template <typename... Items>
  void print(const Items&... items) const {
    insert(ProbeKind::print, {}, 0, {Operand(items)...});
  }

  template <typename... Items>
  void snapshot(std::string name, const Items&... items) const {
    insert(ProbeKind::snapshot, std::move(name), 0, {Operand(items)...});
  }

  template <typename... Items>
  void mark(uint32_t id, std::string name = {}, const Items&... items) const {
    insert(ProbeKind::mark, std::move(name), id, {Operand(items)...});
  }

  void count(std::string name) const { insert(ProbeKind::count, std::move(name), 0, {}); }

  /// For items whose number is known only at run time.
  void insert(ProbeKind kind, std::string name, uint32_t mark_id,
              const std::vector<Operand>& operands) const;

 private:
  llvm::IRBuilderBase* builder_;
};

}  // namespace jitprobe::orc
