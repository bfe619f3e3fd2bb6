// A program whose time goes where the tests know. `planted MODE` runs one of kModes.
#include <jitprobe/asmjit.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <thread>

namespace planted {

constexpr uint64_t kTurns = 310'000;
constexpr int kRounds = 100;

// Each turn waits for the one before, so it takes the same time wherever the loop lies.
[[gnu::always_inline]] inline void spin(uint64_t turns) {
  for (uint64_t x = turns; turns > 0; --turns) {
    asm volatile("imul %0, %0; imul %0, %0; add %%r9, %0" : "+r"(x));
  }
}

[[gnu::noinline]] void sixty() { spin(6 * kTurns); }
[[gnu::noinline]] void thirty() { spin(3 * kTurns); }
[[gnu::noinline]] void ten() { spin(kTurns); }

[[gnu::noinline]] void rounds(void (*work)()) {
  for (int round = 0; round < kRounds; ++round) work();
}

[[gnu::noinline]] void all_three() {
  sixty();
  thirty();
  ten();
  asm volatile("");
}

[[gnu::noinline]] void descend(int depth) {
  depth > 0 ? descend(depth - 1) : rounds(ten);
  asm volatile("");
}

namespace {

using namespace asmjit;

/// All generated code takes turns at one address.
void* const kPage =
    mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

/// A loop that keeps 42 in rsi, and 7 in dl.
size_t generate(uint64_t turns, const std::function<void(x86::Assembler&, int step)>& more = {}) {
  CodeHolder code;
  code.init(Environment::host());
  x86::Assembler a(&code);
  const Label loop = a.newLabel();
  if (more) more(a, 0);
  a.mov(x86::rcx, turns);
  a.mov(x86::esi, 42);
  a.mov(x86::edx, 0x1207);
  a.bind(loop);
  for (int i = 0; i < 3; ++i) a.imul(x86::rax, x86::rsi);
  a.add(x86::al, x86::dl);
  if (more) more(a, 1);
  a.dec(x86::rcx);
  a.jnz(loop);
  if (more) more(a, 2);
  a.ret();
  std::memcpy(kPage, code.textSection()->buffer().data(), code.codeSize());
  return code.codeSize();
}

void run_generated() { reinterpret_cast<void (*)()>(kPage)(); }

void run_split(const std::function<void(const char* name, uint64_t turns)>& make) {
  for (const auto& [name, parts] : {std::pair("sixty", 6), {"thirty", 3}, {"ten", 1}}) {
    make(name, parts * kTurns);
    rounds(run_generated);
  }
}

void family() {
  std::thread thread(rounds, thirty);
  if (fork() == 0) {
    rounds(ten);
    _exit(0);
  }
  rounds(sixty);
  thread.join();
  wait(nullptr);
}

void registered() {
  run_split([](const char* name, uint64_t turns) {
    jitprobe::release_range(kPage, 4096);
    std::memset(kPage, 0, 4096);
    const bool is_region = std::string_view(name) == "thirty";
    const size_t size = generate(turns, [&](x86::Assembler& a, int step) {
      jitprobe::MacroAssembler masm(a);
      if (step == 0) is_region ? masm.mark(0x1003) : masm.begin(name);
      if (step == 2) is_region ? masm.mark(0x1004) : masm.end();
    });
    jitprobe::register_code(kPage, size, name);
  });
}

void probed() {
  const size_t size = generate(kTurns / 10, [](x86::Assembler& a, int step) {
    if (step == 1) jitprobe::MacroAssembler(a).snapshot("turn", x86::rcx);
  });
  jitprobe::register_code(kPage, size, "probed");
  rounds(run_generated);
}

void mapped(uid_t owner) {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::ofstream map(path);
  if (chown(path.c_str(), owner, -1) != 0) _exit(1);
  run_split([&](const char* name, uint64_t turns) {
    map << kPage << ' ' << std::hex << generate(turns) << ' ' << name << "\r\nnonsense\n"
        << std::flush;
  });
  unlink(path.c_str());
}

void unnamed() {
  generate(3 * kTurns);
  rounds(run_generated);
}

/// Starts its threads, says so, and starts one more later.
void server() {
  const auto forever = [](void (*work)()) {
    for (int i = 0; i < 100; ++i) rounds(work);
  };
  std::thread(forever, thirty).detach();
  std::ofstream("ready").put('\n');
  while (access("go", F_OK) != 0) usleep(1000);
  std::thread(rounds, sixty).join();
  _exit(0);
}

const std::map<std::string, std::function<void()>> kModes = {
    {"native", [] { rounds(all_three); }},
    {"deep", [] { descend(5000); }},
    {"family", family},
    {"registered", registered},
    {"probed", probed},
    {"mapped", [] { mapped(geteuid()); }},
    {"foreign", [] { mapped(65534); }},
    {"unnamed", unnamed},
    {"server", server},
};

}  // namespace
}  // namespace planted

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  planted::kModes.at(argv[1])();
}
