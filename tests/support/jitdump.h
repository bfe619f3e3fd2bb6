// Records of a jitdump, by its specification.
#pragma once

#include <cstdint>
#include <string>

namespace jitprobe::test::jitdump {

std::string bytes_of(const auto&... numbers) {
  return (... + std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers));
}

inline std::string header(uint64_t flags = 0) {
  return bytes_of(0x4a69'5444, 1, 40, 62, 0, 7, uint64_t{0}, flags);
}

inline std::string record(uint32_t kind, uint64_t time, const std::string& body) {
  return bytes_of(kind, static_cast<uint32_t>(16 + body.size()), time) + body;
}

inline std::string load(uint64_t time, uint64_t address, const std::string& name,
                        const std::string& code) {
  return record(
      0, time,
      bytes_of(7, 7, address, address, uint64_t{code.size()}, uint64_t{0}) + name + '\0' + code);
}

inline std::string move(uint64_t time, uint64_t from, uint64_t to, uint64_t size) {
  return record(1, time, bytes_of(7, 7, to, from, to, size, uint64_t{0}));
}

/// Line 5 of a.c at the start, and line 6 a byte later.
inline std::string lines(uint64_t address) {
  return record(2, 0,
                bytes_of(address, uint64_t{2}, address, 5, 0) + "a.c" + '\0' +
                    bytes_of(address + 1, 6, 0) + "\xff" + '\0');
}

}  // namespace jitprobe::test::jitdump
