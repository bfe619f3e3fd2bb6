// GDB's JIT interface: a list of symbol files in memory, and a function that gdb has a breakpoint
// in.
//
// gdb looks for the two in each library by name, and wants the list's descriptor to be global. LLVM
// and V8 have theirs, under locks of their own, and must not be bound to ours. So ours have a
// symbol version that is not the default, which only a debugger sees. See exports.map.
#include <atomic>
#include <unordered_map>

#include "jit/announce/executable.h"
#include "jit/announce/listener.h"
#include "jit/announce/symbol_file.h"

namespace jitprobe::announce {

enum class Action : uint32_t { none, add, remove };

struct GdbEntry {
  GdbEntry* next = nullptr;
  GdbEntry* previous = nullptr;
  const char* file = nullptr;
  uint64_t file_size = 0;
};

struct GdbDescriptor {
  uint32_t version = 1;
  std::atomic<Action> action = Action::none;
  std::atomic<GdbEntry*> subject = nullptr;
  GdbEntry* first = nullptr;
};

extern "C" {
[[gnu::visibility("default")]] constinit GdbDescriptor gdb_descriptor;
[[gnu::visibility("default"), gnu::noinline]] void gdb_breakpoint() {
  asm volatile("" ::: "memory");
}
}
asm(".symver gdb_descriptor, __jit_debug_descriptor@JITPROBE_DEBUGGER");
asm(".symver gdb_breakpoint, __jit_debug_register_code@JITPROBE_DEBUGGER");

namespace {

/// If the executable has a descriptor, gdb takes it for a copy of ours, and reads only that one.
GdbDescriptor& descriptor_that_gdb_reads() {
  static void* const of_executable = find_variable_of_executable("__jit_debug_descriptor");
  return of_executable != nullptr ? *static_cast<GdbDescriptor*>(of_executable) : gdb_descriptor;
}

/// Changes only the two fields that nobody but gdb reads, and puts them back for their owner, who
/// may be about to call gdb too.
void tell_gdb(GdbDescriptor& descriptor, Action action, GdbEntry* entry) {
  GdbEntry* const former_subject = descriptor.subject.exchange(entry);
  const Action former_action = descriptor.action.exchange(action);
  gdb_breakpoint();
  if (descriptor.subject.compare_exchange_strong(entry, former_subject)) {
    descriptor.action = former_action;
  }
}

/// In the list for as long as it lives.
class Registration {
 public:
  explicit Registration(const CodeDefinition& code) : file_(make_symbol_file(code)) {
    if (entry_.next != nullptr) entry_.next->previous = &entry_;
    std::atomic_signal_fence(std::memory_order_release);  // gdb may attach at any instruction.
    gdb_descriptor.first = &entry_;
    tell_gdb(channel_, Action::add, &entry_);
  }

  ~Registration() {
    (entry_.previous != nullptr ? entry_.previous->next : gdb_descriptor.first) = entry_.next;
    if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
    tell_gdb(channel_, Action::remove, &entry_);
  }

  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;

 private:
  GdbDescriptor& channel_ = descriptor_that_gdb_reads();
  std::string file_;
  GdbEntry entry_{.next = gdb_descriptor.first, .file = file_.data(), .file_size = file_.size()};
};

class GdbListener : public Listener {
 public:
  void add(const CodeDefinition& code) override {
    remove(code.address);
    registrations_.try_emplace(code.address, code);
  }

  void remove(uintptr_t address) override { registrations_.erase(address); }

 private:
  std::unordered_map<uintptr_t, Registration> registrations_;
};

}  // namespace

std::unique_ptr<Listener> make_gdb_listener() { return std::make_unique<GdbListener>(); }

}  // namespace jitprobe::announce
