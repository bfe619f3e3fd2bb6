#include "jit/sites/name.h"

#include <jitprobe/exception.h>

#include <algorithm>
#include <array>
#include <memory_resource>
#include <new>

#include "probes/shape.h"

namespace jitprobe {
namespace {

constexpr uint32_t kMaxOwners = (1 << 11) - 1;

/// The latest first.
std::array<Name::Text*, 4> recent;

/// It has no header for each text, as malloc has.
std::pmr::memory_resource& pool() {
  static auto* const pool = new std::pmr::unsynchronized_pool_resource;
  return *pool;
}

}  // namespace

void Name::check(std::string_view text) {
  if (text.size() > kMaxTextBytes) throw Exception("a name has at most 1 MiB");
}

Name::Name(std::string_view text) {
  if (text.empty()) return;
  check(text);
  auto* found = std::find_if(recent.begin(), recent.end(), [&](const Text* each) {
    return each != nullptr && each->owners < kMaxOwners && each->view() == text;
  });
  if (found == recent.end()) {
    *--found = new (pool().allocate(sizeof(Text) + text.size(), alignof(Text)))
        Text{.size = static_cast<uint32_t>(text.size()), .owners = 0};
    text.copy(reinterpret_cast<char*>(*found + 1), text.size());
  }
  text_ = *found;
  ++text_->owners;
  for (; found != recent.begin(); --found) std::swap(found[0], found[-1]);
}

Name::~Name() {
  if (text_ == nullptr || --text_->owners > 0) return;
  std::ranges::replace(recent, text_, nullptr);
  pool().deallocate(text_, sizeof(Text) + text_->size, alignof(Text));
}

}  // namespace jitprobe
