// A small dynamic recompiler, with probes in each of its 5,000 blocks. Under `jitprobe record`, the
// report names the guest's hot blocks and what was in their registers.
#include <jitprobe/probe.h>
#include <sys/mman.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <unordered_map>

#include "translate.h"

namespace recompiler {
namespace {

/// It translates a block when that first runs, and starts afresh when it is full.
class CodeCache {
 public:
  explicit CodeCache(const Program& program) : program_(program) {
    if (start_ == MAP_FAILED) throw std::runtime_error("no executable memory");
  }

  Block block_at(uint32_t pc) {
    const auto known = blocks_.find(pc);
    return known != blocks_.end() ? known->second : add(pc);
  }

  size_t translated() const { return translated_; }

 private:
  static constexpr size_t kSize = 256 << 10;

  Block add(uint32_t pc) {
    asmjit::CodeHolder code;
    code.init(asmjit::Environment::host());
    translate(code, program_, pc);
    const asmjit::CodeBuffer& bytes = code.textSection()->buffer();
    if (used_ + bytes.size() > kSize) flush();

    char* const block = start_ + used_;
    __builtin___clear_cache(block, std::ranges::copy(bytes, block).out);
    used_ += bytes.size();
    ++translated_;
    jitprobe::register_code(block, bytes.size(),
                            (std::ostringstream() << "block_" << std::hex << pc).str());
    return blocks_[pc] = reinterpret_cast<Block>(block);
  }

  void flush() {
    jitprobe::release_range(start_, kSize);
    blocks_.clear();
    used_ = 0;
  }

  const Program& program_;
  char* start_ = static_cast<char*>(
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  size_t used_ = 0;
  size_t translated_ = 0;
  std::unordered_map<uint32_t, Block> blocks_;
};

}  // namespace
}  // namespace recompiler

int main() try {
  using namespace recompiler;
  const Program program = make_program(2500);
  CodeCache cache(program);
  Registers registers{};
  size_t runs = 0;
  for (uint32_t pc = 0; pc < program.size(); ++runs) pc = cache.block_at(pc)(&registers);
  if (registers != interpret(program)) throw std::runtime_error("the interpreter disagrees");
  std::cout << cache.translated() << " blocks ran " << runs << " times\n";
} catch (const std::exception& error) {
  std::cerr << "recompiler: " << error.what() << '\n';
  return 1;
}
