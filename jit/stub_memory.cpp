#include "jit/stub_memory.h"

#include <jitprobe/exception.h>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "jit/code_access.h"
#include "jit/descriptor.h"
#include "jit/forks.h"

namespace jitprobe {

/// Stubs are added at its end, and it is unmapped when the last one is gone.
struct StubBlock {
  std::atomic<uintptr_t> start;  // 0 while unused
  std::byte* writable;
  size_t used;
  size_t stubs;
  uint64_t fork_epoch;  // when it was last known to be this process's alone
};

namespace {

constexpr size_t kBlockSize = 256 << 10;
constexpr size_t kStubAlignment = 16;
constexpr size_t kSearchSteps = 32;

std::array<StubBlock, 16384> blocks;
std::atomic<size_t> block_count;

std::span<StubBlock> blocks_ever_used() { return std::span(blocks).first(block_count); }

bool within(uintptr_t start, uintptr_t target, uintptr_t reach) {
  return (start > target ? start + kBlockSize - target : target - start) <= reach;
}

void* map_executable(uintptr_t hint) {
  return mmap(reinterpret_cast<void*>(hint), kBlockSize, PROT_READ | PROT_EXEC,
              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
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
std::byte* writable_view(void* executable) {
  if (executable != MAP_FAILED) {
    void* view = map_twice_by_mremap(executable);
    if (view == MAP_FAILED) view = map_twice_by_file(executable);
    if (view != MAP_FAILED) return static_cast<std::byte*>(view);
    munmap(executable, kBlockSize);
  }
  throw Exception(fmt::format("can't get executable memory for probes: {}", std::strerror(errno)));
}

/// Tries where the kernel likes, then ever further below the target, then above it.
void* map_near(uintptr_t target, uintptr_t reach) {
  const uintptr_t step = reach / kSearchSteps;
  for (size_t attempt = 0; attempt < 2 * kSearchSteps; ++attempt) {
    const uintptr_t hint = attempt <= kSearchSteps ? target - (attempt * step)
                                                   : target + ((attempt - kSearchSteps) * step);
    void* memory = map_executable(attempt == 0 ? 0 : hint / kBlockSize * kBlockSize);
    if (memory == MAP_FAILED) return nullptr;
    if (within(reinterpret_cast<uintptr_t>(memory), target, reach)) return memory;
    munmap(memory, kBlockSize);
  }
  return nullptr;
}

void unmap(StubBlock& block) {
  munmap(reinterpret_cast<void*>(block.start.exchange(0)), kBlockSize);
  munmap(block.writable, kBlockSize);
}

StubBlock* find_block(size_t size, uintptr_t target, uintptr_t reach) {
  if (size > kBlockSize) throw Exception("a probe has too many items: split it");
  StubBlock* unused = nullptr;
  for (StubBlock& block : blocks_ever_used()) {
    if (block.start == 0) {
      unused = &block;
    } else if (block.used + size <= kBlockSize && within(block.start, target, reach)) {
      return &block;
    }
  }
  if (unused == nullptr && block_count == blocks.size()) return nullptr;
  void* memory = map_near(target, reach);
  if (memory == nullptr) return nullptr;
  std::byte* writable = writable_view(memory);
  StubBlock& block = unused != nullptr ? *unused : blocks[block_count++];
  block.writable = writable;
  block.used = block.stubs = 0;
  block.fork_epoch = fork_epoch();
  block.start = reinterpret_cast<uintptr_t>(memory);
  return &block;
}

/// A shared mapping stays shared after a fork, so each side copies a block before it writes to it.
/// mremap swaps the copy in at once, also under threads that are running in it.
void make_private(StubBlock& block) {
  if (block.fork_epoch == fork_epoch()) return;
  void* copy = map_executable(0);
  std::byte* writable = writable_view(copy);
  std::memcpy(writable, block.writable, block.used);
  __builtin___clear_cache(static_cast<char*>(copy), static_cast<char*>(copy) + block.used);
  if (mremap(copy, kBlockSize, kBlockSize, MREMAP_MAYMOVE | MREMAP_FIXED,
             reinterpret_cast<void*>(block.start.load())) == MAP_FAILED) {
    throw Exception(fmt::format("can't copy probes after a fork: {}", std::strerror(errno)));
  }
  munmap(std::exchange(block.writable, writable), kBlockSize);
  block.fork_epoch = fork_epoch();
}

}  // namespace

StubMemory::StubMemory(StubBlock& block, size_t size)
    : block_(&block), address_(block.start + block.used), size_(size) {
  block.used += (size + kStubAlignment - 1) / kStubAlignment * kStubAlignment;
  ++block.stubs;
}

StubMemory StubMemory::anywhere(size_t size) {
  std::optional<StubMemory> memory = near(size, 0, UINTPTR_MAX);
  if (!memory) throw Exception("can't get executable memory for probes");
  return std::move(*memory);
}

std::optional<StubMemory> StubMemory::near(size_t size, uintptr_t target, uintptr_t reach) {
  StubBlock* block = find_block(size, target, reach);
  if (block == nullptr) return std::nullopt;
  return StubMemory(*block, size);
}

StubMemory::StubMemory(StubMemory&& other) noexcept
    : block_(std::exchange(other.block_, nullptr)), address_(other.address_), size_(other.size_) {}

StubMemory& StubMemory::operator=(StubMemory&& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(address_, other.address_);
  std::swap(size_, other.size_);
  return *this;
}

StubMemory::~StubMemory() {
  // A block that is still young is kept, or each probe of a JIT with one function would map one.
  if (block_ != nullptr && --block_->stubs == 0 && block_->used > kBlockSize / 2) unmap(*block_);
}

void StubMemory::write(uintptr_t address, std::span<const uint8_t> bytes) {
  make_private(*block_);
  store_code(block_->writable + (address - block_->start), bytes);
  __builtin___clear_cache(reinterpret_cast<char*>(address),
                          reinterpret_cast<char*>(address + bytes.size()));
}

bool is_stub_memory(uintptr_t address) noexcept {
  return std::ranges::any_of(blocks_ever_used(), [address](const StubBlock& block) {
    const uintptr_t start = block.start;
    return start != 0 && address - start < kBlockSize;
  });
}

}  // namespace jitprobe
