// Tells `record --at` of registered code, and waits for the breakpoints in it.
#include <algorithm>

#include "jit/announce/listener.h"
#include "probes/place.h"
#include "runtime/code_log.h"
#include "runtime/pause.h"

namespace jitprobe::announce {
namespace {

class Places : public Listener {
 public:
  void add(const CodeDefinition& code) override {
    code_log::add({.address = code.address, .size = static_cast<uint32_t>(code.bytes.size())},
                  code.name);
    const CodeName name = split_code_name(code.name, format::CodeKind::generated);
    if (std::ranges::any_of(inherited_places(),
                            [&](const Place& place) { return place.matches(name); })) {
      pausing::pause_for(code.address);
    }
  }

  void remove(uintptr_t address) override { code_log::add({.address = address}); }
};

}  // namespace

std::unique_ptr<Listener> make_places_listener() { return std::make_unique<Places>(); }

}  // namespace jitprobe::announce
