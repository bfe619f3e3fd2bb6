#include "bench/large_trace.h"

#include <fmt/core.h>
#include <jitprobe/asmjit.h>
#include <jitprobe/session.h>

#include <map>
#include <utility>

#include "bench/loop.h"
#include "bench/support.h"

namespace jitprobe::bench {
namespace {

/// Returns the number of events in one turn of the loop.
uint64_t emit_body(MacroAssembler& masm, Shape shape) {
  if (shape == Shape::snapshots) {
    masm.snapshot("two", asmjit::x86::rdi, asmjit::x86::rsi);
    return 1;
  }
  if (shape == Shape::marks) {
    masm.mark(1);
    return 1;
  }
  masm.begin("compile");
  for (const char* phase : {"parse", "optimize", "emit"}) {
    masm.begin(phase);
    masm.end();
  }
  masm.end();
  return 8;
}

void bring_into_page_cache(const std::string& path) {
  std::error_code not_a_path;
  if (std::filesystem::is_regular_file(path, not_a_path)) {
    output_of({"dd", "if=" + path, "of=/dev/null", "bs=1M", "status=none"});
  }
}

}  // namespace

double record_trace(const std::filesystem::path& path, Shape shape, uint64_t events) {
  double nanoseconds = 0;
  {
    const Session session(path);
    asmjit::JitRuntime runtime;
    asmjit::CodeHolder code;
    code.init(runtime.environment());
    asmjit::x86::Assembler a(&code);
    MacroAssembler masm(a);
    uint64_t per_turn = 1;
    emit_loop(a, [&] { per_turn = emit_body(masm, shape); });
    const auto loop = masm.finalize<Loop>(runtime, "bench");
    nanoseconds = nanoseconds_of([&] { loop(events / per_turn, kPayload); });
    release(runtime, loop);
  }
  expect_events(path, events);
  return nanoseconds / static_cast<double>(events);
}

const std::filesystem::path& large_trace(Shape shape, uint64_t events) {
  static const ScratchFolder kFolder;
  static std::map<std::pair<Shape, uint64_t>, std::filesystem::path> traces;
  const std::pair key(shape, events);
  if (!traces.contains(key)) {
    const auto path = kFolder.path() / fmt::format("{}.jpt", traces.size());
    record_trace(path, shape, events);
    traces[key] = path;
  }
  return traces[key];
}

CommandCost cost_of(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) bring_into_page_cache(argument);
  std::vector<std::string> command = {
      "sh", "-c", R"(command time -f %M -o /dev/fd/3 "$0" "$@" 3>&1 >/dev/null)"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::string kibibytes;
  const double nanoseconds = nanoseconds_of([&] { kibibytes = output_of(command); });
  return {nanoseconds, std::stod(kibibytes) * 1024 / 1e6};
}

CommandCost cost_of_jitprobe(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), JITPROBE_COMMAND);
  return cost_of(arguments);
}

}  // namespace jitprobe::bench
