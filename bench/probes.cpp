// What our probes cost: to hit, to store and to emit. Every sample checks its trace.
#include <jitprobe/asmjit.h>
#include <jitprobe/session.h>

#include <algorithm>
#include <future>
#include <latch>

#include "bench/harness.h"
#include "bench/loop.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

namespace x86 = asmjit::x86;

using EmitProbe = void (*)(MacroAssembler&);

void two_registers(MacroAssembler& masm) { masm.snapshot("two", x86::rdi, x86::rsi); }
void general_registers(MacroAssembler& masm) { masm.snapshot("all", GeneralRegisters()); }

void untimed(MacroAssembler& masm) { masm.untimed().snapshot("two", x86::rdi, x86::rsi); }
void word(MacroAssembler& masm) { masm.snapshot("word", MemWord<uint64_t>(x86::rsp)); }

/// Room for one function with probes.
struct Function {
  explicit Function(asmjit::JitRuntime& runtime) : runtime(runtime) {
    code.init(runtime.environment());
    code.attach(&a);
  }
  ~Function() {
    if (entry != nullptr) release(runtime, entry);
  }

  void finalize() { entry = masm.finalize<Loop>(runtime, "bench"); }

  asmjit::JitRuntime& runtime;
  asmjit::CodeHolder code;
  x86::Assembler a;
  MacroAssembler masm{a};
  Loop entry = nullptr;
};

/// A loop round one probe, and the trace that it records into.
class Recording {
 public:
  explicit Recording(EmitProbe emit_probe) : session_(std::in_place, trace_) {
    emit_loop(function_.a, [&] { emit_probe(function_.masm); });
    function_.finalize();
  }

  Loop loop() const { return function_.entry; }

  /// Returns the trace, having checked that it got this many events.
  const std::filesystem::path& finish(uint64_t events) {
    session_.reset();
    expect_events(trace_, events);
    return trace_;
  }

 private:
  ScratchFolder scratch_;
  std::filesystem::path trace_ = scratch_.path() / "trace.jpt";
  std::optional<Session> session_;
  asmjit::JitRuntime runtime_;
  Function function_{runtime_};
};

template <EmitProbe Emit>
double recorded() {
  Recording recording(Emit);
  const double cost = nanoseconds_per_hit(recording.loop(), kHits);
  recording.finish(kHits);
  return cost;
}

double switched_off() {
  Recording recording([](MacroAssembler& masm) { masm.snapshot("off", x86::rdi); });
  disable_probes("off");
  const double cost = nanoseconds_per_hit(recording.loop(), kHits);
  enable_probes("off");
  recording.loop()(1, kPayload);
  recording.finish(1);
  return cost;
}

double counted() {
  Recording recording([](MacroAssembler& masm) { masm.count("turn"); });
  const double cost = nanoseconds_per_hit(recording.loop(), kHits);
  if (total_of_counts(recording.finish(0)) != kHits) throw Exception("wrong count");
  return cost;
}

/// `prepare` makes registers live before the loop.
double callback(void (*prepare)(x86::Assembler&)) {
  asmjit::JitRuntime runtime;
  Function function(runtime);
  uint64_t calls = 0;
  prepare(function.a);
  emit_loop(function.a, [&] { function.masm.probe([&calls](Context&) { ++calls; }); });
  function.finalize();
  const double cost = warm_nanoseconds_per_hit(function.entry);
  if (calls != kWarmUpHits + kHits) throw Exception("the callback missed hits");
  return cost;
}

double callback_with_sse() {
  return callback([](x86::Assembler& a) { a.pcmpeqd(x86::xmm0, x86::xmm0); });
}

double callback_with_avx() {
  if (!__builtin_cpu_supports("avx2")) throw Skip("this CPU lacks AVX2");
  return callback([](x86::Assembler& a) { a.vpcmpeqd(x86::ymm0, x86::ymm0, x86::ymm0); });
}

double callback_with_avx512() {
  if (!__builtin_cpu_supports("avx512bw")) throw Skip("this CPU lacks AVX-512");
  return callback([](x86::Assembler& a) {
    for (uint32_t id = 0; id < 32; ++id) a.vpternlogd(x86::zmm(id), x86::zmm0, x86::zmm0, 0xff);
    for (uint32_t id = 0; id < 8; ++id) a.kxnorq(x86::k(id), x86::k0, x86::k0);
  });
}

/// The cost to the slower thread.
double two_threads() {
  if (std::thread::hardware_concurrency() < 2) throw Skip("it needs two processors");
  Recording recording(two_registers);
  std::latch warm(2);
  const auto work = [&] {
    recording.loop()(kWarmUpHits, kPayload);
    warm.count_down();
    while (!warm.try_wait()) {
      // A thread that slept here might be woken on the other's processor.
    }
    return nanoseconds_per_hit(recording.loop(), kHits);
  };
  std::future<double> other = std::async(std::launch::async, work);
  const double own = work();
  const double cost = std::max(own, other.get());
  recording.finish(2 * (kWarmUpHits + kHits));
  return cost;
}

/// The time per site, while recording, to emit functions of `sites_each` sites.
double emission(int sites_each, bool with_finalize) {
  constexpr int kSites = 2000;
  const ScratchFolder scratch;
  const std::filesystem::path trace = scratch.path() / "trace.jpt";
  double total = 0;
  {
    const Session session(trace);
    asmjit::JitRuntime runtime;
    for (int emitted = 0; emitted < kSites; emitted += sites_each) {
      Function function(runtime);
      total += nanoseconds_of([&] {
        for (int i = 0; i < sites_each; ++i) two_registers(function.masm);
        function.a.ret();
        if (with_finalize) function.finalize();
      });
      if (!with_finalize) function.finalize();
      function.entry(1, kPayload);
    }
  }
  expect_events(trace, kSites);
  return total / kSites;
}

constexpr const char* kTwoRegisters = "probe/two_registers";

const Rows kRows = {
    {.name = kTwoRegisters, .baseline = kRdtsc, .at_most = 1.2, .measure = recorded<two_registers>},
    {.name = "probe/general_registers",
     .baseline = kRdtsc,
     .at_most = 1.6,
     .measure = recorded<general_registers>},
    {.name = "probe/two_threads",
     .baseline = kTwoRegisters,
     .at_most = 1.15,
     .measure = two_threads,
     .paired = true},
    {.name = "probe/memory_word", .baseline = kRdtsc, .measure = recorded<word>},
    {.name = "probe/off", .baseline = kRdtsc, .at_most = 0.05, .measure = switched_off},
    {.name = "probe/count", .baseline = kRdtsc, .at_most = 0.35, .measure = counted},
    {.name = "probe/untimed", .baseline = kRdtsc, .at_most = 0.55, .measure = recorded<untimed>},
    {.name = "callback/sse", .baseline = kRdtsc, .at_most = 2.4, .measure = callback_with_sse},
    {.name = "callback/avx", .baseline = kRdtsc, .measure = callback_with_avx},
    {.name = "callback/avx512",
     .baseline = kRdtsc,
     .at_most = 7.0,
     .measure = callback_with_avx512},
    {.name = "emit/site", .at_most = 10'000, .measure = [] { return emission(100, false); }},
    {.name = "emit/site_and_finalize",
     .at_most = 10'000,
     .measure = [] { return emission(100, true); }},
    {.name = "emit/lone_site_and_finalize", .measure = [] { return emission(1, true); }},
};

}  // namespace
}  // namespace jitprobe::bench
