// An LLJIT for tests, which keeps LLVM's headers out of their file.
#pragma once

#include <jitprobe/orc.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace jitprobe::test {

struct JitSetup {
  bool lazy = false;
  bool optimize = false;  ///< with a transform that is set after attaching
  bool fast_codegen = false;
  bool old_linker = false;
  bool attached = true;
  unsigned threads = 0;
};

/// Finds an argument or an instruction by its name.
using Values = std::function<llvm::Value*(const std::string&)>;
/// Inserts probes before the last instruction of the function @f.
using AddProbes = std::function<void(const orc::Probes&, const Values&)>;

/// Each method throws LLVM's errors.
class TestJit {
 public:
  explicit TestJit(const orc::Options& options = {}, JitSetup setup = {});
  ~TestJit();

  void attach_again();
  /// Returns the number of its resource tracker.
  size_t add(const std::string& ir, const AddProbes& add_probes = {});
  void remove(size_t tracker);
  void transfer(size_t from, size_t to);

  template <typename Signature>
  Signature* find(const std::string& name) {
    return reinterpret_cast<Signature*>(address_of(name));
  }

 private:
  struct State;

  uint64_t address_of(const std::string& name);

  std::unique_ptr<State> state_;
};

}  // namespace jitprobe::test
