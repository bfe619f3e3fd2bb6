#include "tests/jit/harness.h"

#include <gtest/gtest.h>
#include <jitprobe/session.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "tests/support/temp_dir.h"

namespace jitprobe::test {
namespace {

// A multiple of every page size.
constexpr size_t kPage = 64 << 10;

void* stack_window(const MachineState& state) {
  return reinterpret_cast<void*>(state.sp() - kStackWindow);
}

}  // namespace

uint64_t& MachineState::sp() { return general[machine().sp]; }
uint64_t MachineState::sp() const { return general[machine().sp]; }

GuardedMemory::GuardedMemory(size_t size, bool low) {
  size = (size + kPage - 1) / kPage * kPage;
  void* place = low ? reinterpret_cast<void*>(0x2000'0000) : nullptr;
  void* all = mmap(place, size + (2 * kPage), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || (low && all != place)) throw Exception("can't map the test's memory");
  bytes_ = {static_cast<uint8_t*>(all) + kPage, size};
  mprotect(bytes_.data(), size, PROT_READ | PROT_WRITE);
}

GuardedMemory::~GuardedMemory() { munmap(bytes_.data() - kPage, bytes_.size() + (2 * kPage)); }

const GuardedMemory& test_stack() {
  static const GuardedMemory stack(2 * kPage);
  return stack;
}

MachineState random_state(Random& random) {
  MachineState state;
  randomize_registers(state, random);
  state.sp() = test_stack().start() + kPage + (random() % 64 * machine().sp_alignment);
  for (uint8_t& byte : state.stack) byte = random();
  state.error_number = static_cast<int>(1000 + (random() % 1000));
  return state;
}

MachineState run(const void* code, const MachineState& state) {
  std::memcpy(stack_window(state), state.stack.data(), state.stack.size());
  errno = state.error_number;
  MachineState after = load_run_and_dump(code, state);
  after.error_number = errno;
  std::memcpy(after.stack.data(), stack_window(after), after.stack.size());
  return after;
}

std::string differences(const MachineState& expected, const MachineState& actual) {
  std::string found;
  const auto compare = [&](const char* name, int id, uint64_t wanted, uint64_t got) {
    if (wanted != got) found += printed("%s %d is %#lx, not %#lx; ", name, id, got, wanted);
  };
  for (int id = 0; id < machine().general_count; ++id) {
    compare("general register", id, expected.general[id], actual.general[id]);
  }
  for (int id = 0; id < machine().mask_count; ++id) {
    compare("mask", id, expected.masks[id], actual.masks[id]);
  }
  for (int id = 0; id < machine().vector_count; ++id) {
    if (expected.vectors[id] != actual.vectors[id]) found += printed("vector %d; ", id);
  }
  compare("flags", 0, expected.flags, actual.flags);
  compare("floating-point control", 0, expected.fp_control, actual.fp_control);
  compare("exit", 0, expected.exit, actual.exit);
  compare("errno", 0, expected.error_number, actual.error_number);
  const int unused = kStackWindow - machine().red_zone;
  if (!std::equal(expected.stack.begin() + unused, expected.stack.end(),
                  actual.stack.begin() + unused)) {
    found += "the stack or its red zone; ";
  }
  if (!same_other_state(expected, actual)) found += "the architecture's other state; ";
  return found;
}

Program::Program(Probe probe, Form form, const Bytes& ending) : code_(kPage) {
  const auto append = [&](const Bytes& bytes) {
    std::ranges::copy(bytes, &code_.bytes()[size_]);
    size_ += bytes.size();
    return code_.start() + size_;
  };
  pc_ = append(emit_probe(std::move(probe)));
  other_exit_ = append(ending);
  append(exit_code(1));
  auto* start = reinterpret_cast<char*>(code_.start());
  reserve_near(start);
  __builtin___clear_cache(start, start + size_);
  mprotect(start, kPage, PROT_READ | PROT_EXEC);
  if (form == Form::registered) register_code(start, size_, "program");
}

Program::~Program() { release_range(code_.bytes().data(), size_); }

MachineState Program::run(const MachineState& state) const {
  return test::run(code_.bytes().data(), state);
}

void Program::call() const { reinterpret_cast<void (*)()>(code_.start())(); }

LoadedTrace record(const std::function<void()>& action) {
  const TempDir dir;
  {
    const Session session(dir / "trace.jpt");
    action();
  }
  return load_trace(dir / "trace.jpt");
}

std::string stderr_of(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "it was not refused";
}

std::string printed(const char* format, ...) {
  std::array<char, 2048> text{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  return text.data();
}

}  // namespace jitprobe::test
