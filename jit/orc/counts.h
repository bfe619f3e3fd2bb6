// Block counts: one instruction each, which adds to the thread's own counters.
//
// The instructions are inline assembly, and name symbols that no object defines. The linker gives
// those their values (counter_links.h), so an object can be cached.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstddef>

namespace jitprobe::orc {

class BlockCounter {
 public:
  /// The builder stands at the start of a function.
  explicit BlockCounter(llvm::IRBuilderBase& builder);

  /// `plan` is an offset in the section of plans.
  void insert(llvm::IRBuilderBase& builder, size_t plan);

  /// Call it last: it adds blocks, for a thread that has no counters yet.
  void finish();

 private:
  llvm::CallInst* counters_;
};

}  // namespace jitprobe::orc
