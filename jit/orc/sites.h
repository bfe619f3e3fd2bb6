// Probes in a module: first as placeholders, which optimizers understand, then as patchpoints.
#pragma once

#include <jitprobe/orc.h>

#include <string>
#include <vector>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace jitprobe::orc {

/// A plan, and the values for its unplaced registers.
struct IrProbe {
  Probe plan;
  std::vector<llvm::Value*> values;

  /// An integer, a pointer, a float or a double.
  static bool is_scalar(const llvm::Value& value);

  /// Inserts what converts the value, if its type has no register of its own.
  void add_value(llvm::IRBuilderBase& builder, llvm::Value* value, const std::string& name);
};

/// False for the few functions that can't have the frame pointer which a patchpoint needs.
bool can_hold_sites(const llvm::Function& function);

/// Puts the patchpoints into one module.
class SiteWriter {
 public:
  explicit SiteWriter(llvm::Module& module) : module_(&module) {}

  void insert(llvm::IRBuilderBase& builder, const IrProbe& probe);
  void replace_placeholders();
  /// Returns its offset in their section.
  size_t add_plan(std::string_view plan);
  /// Adds the section of plans.
  void finish();

 private:
  void insert(llvm::IRBuilderBase& builder, std::string_view plan,
              const std::vector<llvm::Value*>& values);

  llvm::Module* module_;
  std::string plans_;
};

}  // namespace jitprobe::orc
