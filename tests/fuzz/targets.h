// What is fuzzed. libFuzzer and the test that replays its findings both run these.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::fuzz {

/// A fuzzer gains more from many inputs than from taking each one everywhere.
enum class Uses : uint8_t { one, all };

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// False if the input is refused. Any exception is a finding.
  bool (*run)(std::string_view input, Uses uses);
  Seeds (*seeds)();
};

std::span<const Target> targets();
const Target& target_named(std::string_view name);

inline void require(bool holds, std::string_view rule, std::string_view evidence = {}) {
  if (!holds) throw std::logic_error(std::string(rule).append(": ").append(evidence));
}

}  // namespace jitprobe::fuzz
