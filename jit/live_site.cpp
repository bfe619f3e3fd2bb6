#include "jit/live_site.h"

#include <fmt/format.h>

#include "jit/backend.h"
#include "jit/forks.h"

namespace jitprobe {
namespace {

StubMemory make_portable_stub(const Site& site) {
  const backend::Bytes bytes = backend::make_stub(site, std::nullopt);
  StubMemory stub = StubMemory::anywhere(bytes.size());
  stub.write(stub.address(), bytes);
  return stub;
}

void switch_stub(StubMemory& stub, bool on) {
  const backend::Patch patch = backend::switch_stub(stub.address(), on);
  stub.write(patch.address, patch.bytes);
}

}  // namespace

LiveSite::LiveSite(std::unique_ptr<Site> site, bool on)
    : site_(std::move(site)), stub_(make_portable_stub(*site_)) {
  if (!on) set_on(false);
}

void LiveSite::set_on(bool on) {
  switch_stub(stub_, on);
  on_ = on;
}

Placement::Placement(LiveSite& site, uintptr_t address, const CodeAccess& code)
    : site_(&site), address_(address), fork_epoch_(fork_epoch()), is_nop_(!site.is_on()) {
  const uintptr_t resume = address + backend::site_size();
  backend::Bytes bytes = backend::make_stub(site.site(), resume);
  auto stub = StubMemory::near(bytes.size(), address, backend::direct_reach());
  if (!stub) return;
  backend::link_direct_stub(bytes, stub->address(), resume);
  stub->write(stub->address(), bytes);
  if (!site.is_on()) switch_stub(*stub, false);
  if (code.write(address, backend::direct_site(address, stub->address(), site.is_on()))) {
    direct_stub_ = std::move(stub);
  }
}

bool Placement::is_intact(const CodeAccess& code) const {
  if (!direct_stub_) return code.holds(address_, backend::portable_site(site_->stub().address()));
  return code.holds(address_, backend::direct_site(address_, direct_stub_->address(), !is_nop_)) ||
         code.holds(address_, backend::direct_site(address_, direct_stub_->address(), is_nop_));
}

// The stub's switch is this process's own, and decides. The site's only saves time, so it stays on
// if another process runs the same pages.
void Placement::follow_site(const CodeAccess& code) {
  if (!direct_stub_) return;
  const bool on = site_->is_on();
  switch_stub(*direct_stub_, on);
  if (is_nop_ != on) return;
  if (on && !code.is_usable()) {
    throw Exception(fmt::format("can't switch '{}' on: /proc/self/mem can't be opened any more",
                                site_->site().switch_name()));
  }
  if (!is_intact(code)) return;
  if (!on && fork_epoch_ != fork_epoch() && is_shared_memory(address_)) return;
  const backend::Patch patch = backend::switch_site(address_, direct_stub_->address(), on);
  if (code.write(patch.address, patch.bytes)) is_nop_ = !on;
}

}  // namespace jitprobe
