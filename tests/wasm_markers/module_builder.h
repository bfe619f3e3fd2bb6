// Modules from single bytes, written with none of the code that reads them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace jitprobe::test {

inline std::string bytes(std::initializer_list<uint8_t> values) {
  return {values.begin(), values.end()};
}

inline std::span<const uint8_t> span_of(const std::string& text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string leb(size_t value) {
  std::string out;
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  return out + static_cast<char>(value);
}

inline std::string sized(const std::string& content) { return leb(content.size()) + content; }
inline std::string section(uint8_t id, const std::string& content) {
  return bytes({id}) + sized(content);
}

inline std::string preamble() { return bytes({0, 'a', 's', 'm', 1, 0, 0, 0}); }

/// Its functions take and return nothing. The imports are `m.f`, the exports f0, f1, ...
struct ModuleParts {
  std::vector<std::string> bodies;
  size_t imports = 0;
  std::string before_code;
  std::string behind_code;

  std::string build() const {
    std::string imported = leb(imports);
    for (size_t i = 0; i < imports; ++i) imported += sized("m") + sized("f") + bytes({0, 0});
    std::string exports = leb(bodies.size());
    std::string code = leb(bodies.size());
    for (size_t i = 0; i < bodies.size(); ++i) {
      exports += sized("f" + std::to_string(i)) + bytes({0}) + leb(imports + i);
      code += sized(bodies[i]);
    }
    return preamble() + section(1, bytes({1, 0x60, 0, 0})) + section(2, imported) +
           section(3, sized(std::string(bodies.size(), 0))) + section(5, bytes({1, 0, 1})) +
           section(7, exports) + before_code + section(10, code) + behind_code;
  }
};

}  // namespace jitprobe::test
