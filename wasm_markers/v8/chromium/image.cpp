#include "wasm_markers/v8/chromium/image.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace jitprobe::v8 {
namespace {

using Pattern = std::vector<std::optional<uint8_t>>;

/// The program's first segment with just these permissions.
std::span<uint8_t> segment(ElfW(Word) permissions) {
  dl_phdr_info program{};
  dl_iterate_phdr(
      [](dl_phdr_info* first, size_t, void* out) {
        *static_cast<dl_phdr_info*>(out) = *first;
        return 1;
      },
      &program);
  for (const auto& header : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    if (header.p_type == PT_LOAD && header.p_flags == permissions) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
      return {reinterpret_cast<uint8_t*>(program.dlpi_addr + header.p_vaddr), header.p_filesz};
    }
  }
  return {};
}

Pattern parse(std::string_view text) {
  Pattern pattern;
  for (size_t i = 0; i < text.size(); i += 3) {
    const std::string digits(text.substr(i, 2));
    pattern.emplace_back();
    if (digits != "??") pattern.back() = static_cast<uint8_t>(std::stoi(digits, nullptr, 16));
  }
  return pattern;
}

std::vector<uint8_t*> matches(std::span<uint8_t> code, const Pattern& pattern) {
  // There are over 200 MB to search, so memmem looks for the bytes before the first wildcard.
  std::vector<uint8_t> head;
  for (const auto& byte : pattern) {
    if (!byte) break;
    head.push_back(*byte);
  }
  const auto fits = [](std::optional<uint8_t> wanted, uint8_t byte) {
    return wanted.value_or(byte) == byte;
  };
  std::vector<uint8_t*> found;
  while (auto* at =
             static_cast<uint8_t*>(memmem(code.data(), code.size(), head.data(), head.size()))) {
    code = code.subspan(static_cast<size_t>(at - code.data()));
    if (code.size() < pattern.size()) break;
    if (std::ranges::equal(pattern, code.first(pattern.size()), fits)) found.push_back(at);
    code = code.subspan(1);
  }
  return found;
}

}  // namespace

uint8_t* find_code(const Signature& signature) {
  const std::vector<uint8_t*> found = matches(segment(PF_R | PF_X), parse(signature.bytes));
  if (found.size() != 1) {
    throw Exception(fmt::format("it is an unknown build, in which {} places look like V8's {}",
                                found.size(), signature.name));
  }
  return found.front();
}

uint8_t* function_around(uint8_t* code) {
  constexpr size_t kAlignment = 16;
  constexpr std::string_view kPrologue = "\x55\x48\x89\xe5";  // push rbp; mov rbp, rsp
  code -= reinterpret_cast<uintptr_t>(code) % kAlignment;
  while (std::memcmp(code, kPrologue.data(), kPrologue.size()) != 0) code -= kAlignment;
  return code;
}

bool has_constant(std::string_view bytes) {
  const std::span<uint8_t> constants = segment(PF_R);
  return memmem(constants.data(), constants.size(), bytes.data(), bytes.size()) != nullptr;
}

}  // namespace jitprobe::v8
