#include "jit/memory/stub_memory.h"

#include <jitprobe/exception.h>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "jit/memory/forks.h"
#include "runtime/descriptor.h"

namespace jitprobe {
namespace {

constexpr size_t kBlockSize = 256 << 10;
constexpr size_t kCacheLine = 64;

struct Block {
  std::byte* start;
  std::byte* writable;
  size_t used;
  uint64_t fork_epoch;  // when it was last known to be this process's alone
};

std::array<Block, 16384> blocks;
std::atomic<size_t> block_count;

/// By size.
std::map<size_t, std::vector<uintptr_t>>& free_rooms() {
  static auto* const rooms = new std::map<size_t, std::vector<uintptr_t>>;
  return *rooms;
}

size_t room_for(size_t size) { return (size + kCacheLine - 1) / kCacheLine * kCacheLine; }

Block* block_of(uintptr_t address) {
  for (Block& block : std::span(blocks).first(block_count)) {
    if (address - reinterpret_cast<uintptr_t>(block.start) < kBlockSize) return &block;
  }
  return nullptr;
}

[[noreturn]] void fail(int error) {
  throw Exception(fmt::format("can't get executable memory for probes: {}", std::strerror(error)));
}

std::byte* map_executable(uintptr_t hint = 0) {
  void* memory = mmap(reinterpret_cast<void*>(hint), kBlockSize, PROT_READ | PROT_EXEC,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail(errno);
  return static_cast<std::byte*>(memory);
}

/// Tries where the kernel likes, and then each multiple below that.
std::byte* map_aligned(uintptr_t alignment) {
  for (uintptr_t hint = 0;;) {
    std::byte* memory = map_executable(hint);
    const auto address = reinterpret_cast<uintptr_t>(memory);
    if (address % alignment == 0) return memory;
    munmap(memory, kBlockSize);
    hint = hint == 0 ? address / alignment * alignment : hint - alignment;
    if (hint == 0) fail(ENOMEM);
  }
}

void* map_twice_by_mremap(void* executable) {
  void* view = mremap(executable, 0, kBlockSize, MREMAP_MAYMOVE);
  if (view == MAP_FAILED || mprotect(view, kBlockSize, PROT_READ | PROT_WRITE) == 0) return view;
  munmap(view, kBlockSize);
  return MAP_FAILED;
}

void* map_twice_by_file(void* executable) {
  const Descriptor file(memfd_create("jitprobe", MFD_CLOEXEC));
  if (!file.is_open() || ftruncate(file.get(), kBlockSize) != 0 ||
      mmap(executable, kBlockSize, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, file.get(), 0) ==
          MAP_FAILED) {
    return MAP_FAILED;
  }
  return mmap(nullptr, kBlockSize, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
}

/// A second mapping of the same pages. mremap needs no room under RLIMIT_FSIZE, but Valgrind and
/// QEMU refuse it.
std::byte* writable_view(std::byte* executable) {
  void* view = map_twice_by_mremap(executable);
  if (view == MAP_FAILED) view = map_twice_by_file(executable);
  if (view != MAP_FAILED) return static_cast<std::byte*>(view);
  const int error = errno;
  munmap(executable, kBlockSize);
  fail(error);
}

uintptr_t take_room(size_t size, uintptr_t alignment) {
  if (size > kBlockSize) throw Exception("a probe has too many items: split it");
  if (std::vector<uintptr_t>& rooms = free_rooms()[size]; alignment == 0 && !rooms.empty()) {
    const uintptr_t address = rooms.back();
    rooms.pop_back();
    return address;
  }
  if (alignment != 0 || block_count == 0 || blocks[block_count - 1].used + size > kBlockSize) {
    if (block_count == blocks.size()) fail(ENOMEM);
    std::byte* start = map_aligned(std::max<uintptr_t>(alignment, 1));
    blocks[block_count] = {start, writable_view(start), 0, fork_epoch()};
    ++block_count;
  }
  Block& block = blocks[block_count - 1];
  return reinterpret_cast<uintptr_t>(block.start) + std::exchange(block.used, block.used + size);
}

/// A shared mapping stays shared after a fork, so each side copies a block before it writes to it.
/// mremap swaps the copy in at once, also under threads that are running in it.
void make_private(Block& block) {
  if (block.fork_epoch == fork_epoch()) return;
  std::byte* copy = map_executable();
  std::byte* writable = writable_view(copy);
  std::memcpy(writable, block.writable, block.used);
  __builtin___clear_cache(reinterpret_cast<char*>(copy),
                          reinterpret_cast<char*>(copy) + block.used);
  if (mremap(copy, kBlockSize, kBlockSize, MREMAP_MAYMOVE | MREMAP_FIXED, block.start) ==
      MAP_FAILED) {
    fail(errno);
  }
  munmap(std::exchange(block.writable, writable), kBlockSize);
  block.fork_epoch = fork_epoch();
}

}  // namespace

StubMemory::StubMemory(std::span<const uint8_t> code, uintptr_t alignment)
    : address_(take_room(room_for(code.size()), alignment)), size_(code.size()) {
  Block& block = *block_of(address_);
  make_private(block);
  auto* const first = reinterpret_cast<char*>(address_);
  std::memcpy(block.writable + (first - reinterpret_cast<char*>(block.start)), code.data(), size_);
  __builtin___clear_cache(first, first + size_);
}

StubMemory::~StubMemory() { free_rooms()[room_for(size_)].push_back(address_); }

bool is_stub_memory(uintptr_t address) noexcept { return block_of(address) != nullptr; }

}  // namespace jitprobe
