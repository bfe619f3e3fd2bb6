#include "tests/runtime/loop.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <random>

#include "tests/runtime/architecture.h"

namespace jitprobe::test {

Probe snapshot(std::string name, uint32_t padding) {
  static const auto kMemory = [] {
    std::array<uint64_t, 1 << 13> words{};
    std::seed_seq seed{1};
    std::ranges::generate(words, std::mt19937_64(seed));
    return words;
  }();
  Probe probe{.name = std::move(name)};
  probe.items.push_back(
      {.kind = ItemKind::value, .text = "i", .reg = {.id = architecture::first_argument()}});
  if (padding > 0) {
    probe.items.push_back({.kind = ItemKind::memory,
                           .address = {.offset = reinterpret_cast<intptr_t>(kMemory.data())},
                           .size = padding});
  }
  return probe;
}

Probe count(std::string name) { return {.kind = ProbeKind::count, .name = std::move(name)}; }

Probe callback(Callback function) {
  return {.kind = ProbeKind::callback, .callback = std::move(function)};
}

Loop::Loop(const std::vector<Probe>& probes) {
  std::vector<uint8_t> body;
  for (const Probe& probe : probes) std::ranges::copy(emit_probe(probe), std::back_inserter(body));
  const std::vector<uint8_t> bytes = architecture::loop_around(body);
  size_ = bytes.size();
  code_ =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code_ == MAP_FAILED) throw Exception("can't map a loop");
  auto* start = static_cast<char*>(code_);
  __builtin___clear_cache(start, std::ranges::copy(bytes, start).out);
  register_code(code_, size_, "loop");
}

Loop::~Loop() {
  release_code(code_);
  munmap(code_, size_);
}

}  // namespace jitprobe::test
