// A site with its stubs, and the places in registered code where it stands.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "jit/code_access.h"
#include "jit/stub_memory.h"
#include "probes/site.h"

namespace jitprobe {

class LiveSite {
 public:
  LiveSite(std::unique_ptr<Site> site, bool on);

  const Site& site() const { return *site_; }
  const StubMemory& stub() const { return stub_; }
  bool is_on() const { return on_; }

  /// Switches the portable stub. Its placements are switched one by one.
  void set_on(bool on);

  /// For its end: the destructors of closures are the user's code, to run under no lock.
  std::unique_ptr<Site> take_site() { return std::move(site_); }

  /// In how many places of registered code it stands.
  uint32_t placements = 0;

 private:
  std::unique_ptr<Site> site_;
  StubMemory stub_;
  bool on_ = true;
};

class Placement {
 public:
  /// Rewrites the site at `address` to its direct form. Where that is not possible it stays
  /// portable, and works as before.
  Placement(LiveSite& site, uintptr_t address, const CodeAccess& code);

  LiveSite& site() const { return *site_; }
  const std::optional<StubMemory>& direct_stub() const { return direct_stub_; }

  /// False once the program has freed or overwritten the code.
  bool is_intact(const CodeAccess& code) const;

  /// Makes it as on or off as its site.
  void follow_site(const CodeAccess& code);

  /// The start of the code that was last registered around it, whose release ends it.
  uintptr_t owner = 0;

 private:
  LiveSite* site_;
  uintptr_t address_;
  uint64_t fork_epoch_;
  std::optional<StubMemory> direct_stub_;
  bool is_nop_;
};

}  // namespace jitprobe
