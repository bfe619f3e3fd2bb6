// A recompiler in miniature, for the rows of engine.cpp:
//
//   engine_program FORM asmjit|c BLOCKS TRACE
//
// Its blocks have 20 to 40 instructions on r8 to r15 behind one probe of that form. Each is
// compiled and registered on its own, and they run in a shuffled order, chained by indirect jumps.
// It prints the hits, the nanoseconds of each, and the nanoseconds and bytes that a block's probe
// has added.
#include <jitprobe/asmjit.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <random>

#include "bench/harness.h"

namespace {

using namespace asmjit::x86;
using jitprobe::MacroAssembler;
using jitprobe::bench::nanoseconds_of;

constexpr size_t kRingBytes = 1 << 20;
constexpr size_t kLargestBlock = 256;
constexpr size_t kHits = 5'000'000;
constexpr uint64_t kFirstGuestPc = 0x400000;

// The arguments of the code: where the next block is, the guest's memory, and the peers' state.
constexpr Gp kOrder = rdi;
constexpr Gp kGuestMemory = rsi;
constexpr Gp kPeer = rdx;

/// A hand-written ring starts with its position. Hand-written counters follow it.
constexpr int32_t kRingStart = 64;
constexpr int32_t kCountersStart = kRingBytes + 4096;

struct Form {
  void (*by_hand)(Assembler& a, uint32_t block) = nullptr;
  void (*with_asmjit)(const MacroAssembler& masm, uint64_t pc) = nullptr;
  jitprobe_probe* (*in_c)() = nullptr;
};

void inc(Assembler& a, uint32_t block) {
  a.inc(qword_ptr(kPeer, static_cast<int32_t>(kCountersStart + (8 * block))));
}

/// It takes rax and the flags, and has no regard for threads or signals.
void inline_ring(Assembler& a, uint32_t block) {
  a.mov(rax, ptr(kPeer));
  a.mov(qword_ptr(kPeer, rax, 0, kRingStart), block);
  for (int32_t i = 0; i < 8; ++i) a.mov(ptr(kPeer, rax, 0, kRingStart + 8 + (8 * i)), gpq(8 + i));
  a.add(eax, 72);
  a.and_(eax, kRingBytes - 1);
  a.mov(ptr(kPeer), rax);
}

jitprobe_probe* count_in_c() { return jitprobe_probe_new(JITPROBE_COUNT, "block"); }

jitprobe_probe* clobbering_in_c() {
  jitprobe_probe* probe = count_in_c();
  jitprobe_allow_clobber(probe, "flags");
  jitprobe_allow_clobber(probe, "rax");
  return probe;
}

jitprobe_probe* snapshot_in_c() {
  jitprobe_probe* probe = jitprobe_probe_new(JITPROBE_SNAPSHOT, "block");
  jitprobe_set_untimed(probe);
  return probe;
}

jitprobe_probe* registers_in_c() {
  jitprobe_probe* probe = snapshot_in_c();
  for (const char* name : {"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"}) {
    jitprobe_add_register(probe, name);
  }
  return probe;
}

jitprobe_probe* words_in_c() {
  jitprobe_probe* probe = snapshot_in_c();
  for (int64_t offset = 0; offset < 64; offset += 8) {
    const jitprobe_address address{.base = "rsi", .offset = offset};
    jitprobe_add_word(probe, address, JITPROBE_U64);
  }
  return probe;
}

void words(const MacroAssembler& masm, uint64_t pc) {
  const auto word = [](int32_t i) { return jitprobe::MemWord<uint64_t>(ptr(kGuestMemory, 8 * i)); };
  masm.tagged(pc).untimed().snapshot("block", word(0), word(1), word(2), word(3), word(4), word(5),
                                     word(6), word(7));
}

const std::map<std::string, Form> kForms = {
    {"none", {}},
    {"inc", {.by_hand = inc}},
    {"inline_ring", {.by_hand = inline_ring}},
    {"count",
     {.with_asmjit = [](const MacroAssembler& masm,
                        uint64_t pc) { masm.tagged(pc).count("block"); },
      .in_c = count_in_c}},
    {"clobbering",
     {.with_asmjit =
          [](const MacroAssembler& masm, uint64_t pc) {
            masm.tagged(pc).clobbering(jitprobe::FlagsRegister(), rax).count("block");
          },
      .in_c = clobbering_in_c}},
    {"registers",
     {.with_asmjit =
          [](const MacroAssembler& masm, uint64_t pc) {
            masm.tagged(pc).untimed().snapshot("block", r8, r9, r10, r11, r12, r13, r14, r15);
          },
      .in_c = registers_in_c}},
    {"words", {.with_asmjit = words, .in_c = words_in_c}}};

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

class Engine {
 public:
  explicit Engine(uint32_t blocks)
      : cache_(static_cast<uint8_t*>(mmap(nullptr, (blocks + 1) * kLargestBlock,
                                          PROT_READ | PROT_WRITE | PROT_EXEC,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0))),
        order_(blocks),
        peer_state_(kCountersStart + (size_t{8} * blocks)) {
    if (cache_ == MAP_FAILED) throw jitprobe::Exception("no executable memory");
  }

  /// Returns the size of the code.
  size_t compile(const Form& form, bool in_c) {
    std::minstd_rand random;
    jitprobe_probe* const probe = in_c && form.in_c != nullptr ? form.in_c() : nullptr;
    end_ = cache_;
    for (uint32_t block = 0; block < order_.size(); ++block) {
      const uint64_t pc = kFirstGuestPc + (uint64_t{64} * block);
      uint8_t* const start = order_[block] = end_;
      if (probe != nullptr) emit_in_c(probe, pc);
      append([&](Assembler& a) {
        if (form.by_hand != nullptr) form.by_hand(a, block);
        if (!in_c && form.with_asmjit != nullptr) form.with_asmjit(MacroAssembler(a), pc);
        emit_body(a, random);
      });
      if (form.in_c != nullptr) register_block(start, pc, in_c);
    }
    jitprobe_probe_free(probe);
    return end_ - cache_;
  }

  void run(size_t rounds) {
    for (size_t round = 0; round < rounds; ++round) {
      entry_(order_.data(), guest_memory_.data(), peer_state_.data());
    }
  }

  void link() {
    std::ranges::shuffle(order_, std::minstd_rand());
    entry_ = reinterpret_cast<Entry>(end_);
    append([](Assembler& a) {
      for (const Gp& reg : {r12, r13, r14, r15}) a.push(reg);
      a.call(qword_ptr(kOrder));
      for (const Gp& reg : {r15, r14, r13, r12}) a.pop(reg);
      a.ret();
    });
    order_.push_back(end_ - 1);  // that `ret`
  }

 private:
  using Entry = void (*)(uint8_t** order, uint64_t* guest_memory, std::byte* peer_state);

  static void emit_body(Assembler& a, std::minstd_rand& random) {
    constexpr std::array kOperations = {Inst::kIdAdd, Inst::kIdSub, Inst::kIdXor, Inst::kIdOr};
    for (size_t left = 20 + (random() % 21); left > 0; --left) {
      const size_t choice = random();
      a.emit(kOperations[choice % 4], gpq(8 + (choice / 4 % 8)), gpq(8 + (choice / 32 % 8)));
    }
    a.add(kOrder, 8);
    a.jmp(qword_ptr(kOrder));
  }

  void append(const auto& emit) {
    code_.reset();
    code_.init(asmjit::Environment::host());
    Assembler a(&code_);
    emit(a);
    end_ = std::copy_n(a.bufferData(), a.offset(), end_);
  }

  void emit_in_c(jitprobe_probe* probe, uint64_t pc) {
    size_t size = 0;
    jitprobe_set_tag(probe, pc);
    jitprobe::detail::succeed(jitprobe_emit(probe, end_, kLargestBlock, &size));
    end_ += size;
  }

  void register_block(const uint8_t* start, uint64_t pc, bool in_c) {
    std::array<char, 32> name = {"block_"};
    std::to_chars(&name[6], &name.back(), pc, 16);
    if (in_c) {
      jitprobe::detail::succeed(jitprobe_register_code(start, end_ - start, name.data()));
    } else {
      jitprobe::register_code(start, end_ - start, name.data());
    }
  }

  uint8_t* cache_;
  uint8_t* end_ = nullptr;
  asmjit::CodeHolder code_;
  Entry entry_ = nullptr;
  std::vector<uint8_t*> order_;
  alignas(64) std::array<uint64_t, 8> guest_memory_{};
  std::vector<std::byte> peer_state_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw jitprobe::Exception("usage: engine_program FORM asmjit|c BLOCKS TRACE");
  const Form& form = kForms.at(argv[1]);
  const bool in_c = std::strcmp(argv[2], "c") == 0;
  const uint32_t blocks = std::stoul(argv[3]);
  const size_t rounds = kHits / blocks;
  const jitprobe::Session session(argv[4]);
  Engine engine(blocks);

  size_t plain_size = 0;
  size_t size = 0;
  const double plain = nanoseconds_of([&] { plain_size = engine.compile({}, in_c); });
  const size_t before = resident_bytes();
  const double compiling = nanoseconds_of([&] { size = engine.compile(form, in_c); });
  const size_t bytes = resident_bytes() - before + size - plain_size;
  engine.link();
  const double running = nanoseconds_of([&] { engine.run(rounds); });
  std::cout << rounds * blocks << ' ' << running / static_cast<double>(rounds * blocks) << ' '
            << (compiling - plain) / blocks << ' ' << static_cast<double>(bytes) / blocks << '\n';
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
