#include "wasm_markers/v8/chromium/engine.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "wasm_markers/trace_inst.h"
#include "wasm_markers/v8/chromium/image.h"
#include "wasm_markers/v8/detour.h"
#include "wasm_markers/v8/messages.h"

namespace jitprobe::v8 {
namespace {

// What follows is true of Debian's Chromium 156. Each offset of a field is part of a signature, so
// that a build with another layout is refused.
//
// To renew it for another build:
//  1. Disassemble /usr/lib/chromium/chromium. The package chromium-dbgsym names its functions.
//  2. In each function named below, find the instructions that the signature's comment describes,
//     with V8's source of that version at hand. Write ?? for the distances of jumps and of locals,
//     and add bytes until they occur once. `record` names the first signature that does not.
//  3. Take the offsets from those instructions, and compare PlacedMark with the entries of
//     WasmModule::inst_traces.
//  4. Set kVersion, give that version its quirks in engine.cpp, name the build in
//     chromium_test.cpp, and run `./dev test -R Chromium`.
constexpr std::string_view kVersion = "15.6.";

/// mov word [rcx + 4], 0x6764; add rcx, 6; mov [rbx + kAssemblerPc], rcx
constexpr Signature kEmitMark = {"emitter of marks", "66 c7 41 04 64 67 48 83 c1 06 48 89 4b 20"};
constexpr size_t kAssemblerPc = 0x20;

/// It moves an OwnedVector into a new shared one.
constexpr Signature kSetWireBytes = {
    "NativeModule::SetWireBytes",
    "49 8b 07 49 c7 07 00 00 00 00 48 89 43 18 49 8b 47 08 48 89 43 20 49 c7 47 08 00 00 00 00 "
    "49 8d 7e 40"};

/// It asks its WireBytesStorage for the body of the unit's function.
constexpr Signature kCompile = {
    "WasmCompilationUnit::ExecuteCompilation",
    "49 c1 e5 05 4b 8b 74 2f 10 48 8b 01 48 89 8d ?? ?? ff ff 48 89 cf ff 50 10"};

/// It copies a string, ends it with a zero, and reads its first character.
constexpr Signature kSetFlags = {"FlagList::SetFlagsFromString",
                                 "42 c6 04 33 00 44 0f b6 33 49 89 df 45 84 f6"};

/// mov rdi, [rax + kModuleOfNativeModule]; mov esi, [rdi + count of imports]; add esi, edx
constexpr Signature kReadModule = {"use of a NativeModule",
                                   "48 8b 40 28 48 8b 00 48 8b 78 30 8b 77 34 01 d6"};
constexpr size_t kModuleOfNativeModule = 0x30;

/// The baseline compiler compares the two ends of the vector at kMarksOfModule.
constexpr Signature kReadMarks = {"use of a module's marks",
                                  "49 8b 94 24 58 02 00 00 49 8b 8c 24 60 02 00 00 48 39 ca 0f 85 "
                                  "?? ?? 00 00 48 8d 05"};
constexpr size_t kMarksOfModule = 0x258;

/// The emitter of marks reads a flag: lea rax, [rip + all flags]; mov rdi, [rax + that one]
constexpr Signature kReadFlag = {"use of its flags",
                                 "8b 87 f0 00 00 00 2b 47 20 83 f8 1f 0f 8e ?? ?? 00 00 48 8d 05 "
                                 "?? ?? ?? ?? 48 8b b8 ?? ?? 00 00 48 85 ff"};
constexpr size_t kEndOfLea = 25;
/// V8 pads its flags to a whole page.
using FlagValues = std::array<uint8_t, 4096>;

/// The byte that holds a flag, and the value that capture needs.
struct NeededFlag {
  std::string flag;
  const uint8_t* place;
  uint8_t value;
};

struct Build {
  Engine::EmitTraceInstruction* emit_ssc_mark = nullptr;
  std::vector<NeededFlag> flags;
};

/// Never destroyed, since V8's threads may still compile while the process exits.
Build& build() {
  static auto* const instance = new Build;
  return *instance;
}

template <typename Field>
Field& field(void* object, size_t offset) {
  return *reinterpret_cast<Field*>(static_cast<uint8_t*>(object) + offset);
}

template <typename Function>
Function* find_function(const Signature& signature) {
  return reinterpret_cast<Function*>(function_around(find_code(signature)));
}

/// Assembler::db is inlined everywhere. V8's own mark makes the room, and is then cut to one byte.
void emit_byte(void* assembler, uint8_t byte) {
  auto& pc = field<uint8_t*>(assembler, kAssemblerPc);
  build().emit_ssc_mark(assembler, 0);
  // With --wasm-trace-native=cpuid, a mark is longer and ends with `pop rax`.
  constexpr uint8_t kPopRbx = 0x5b;
  pc -= pc[-1] == kPopRbx ? 12 : 15;
  *pc++ = byte;
}

/// Sets each flag to its opposite first. That proves that V8 knows it, and shows where it is.
void set_flags(std::string_view flags) {
  auto* const set = find_function<int(const char* text, size_t size)>(kSetFlags);
  const uint8_t* end_of_lea = find_code(kReadFlag) + kEndOfLea;
  int32_t distance = 0;
  std::memcpy(&distance, end_of_lea - sizeof(distance), sizeof(distance));
  const auto& values = *reinterpret_cast<const FlagValues*>(end_of_lea + distance);

  while (!flags.empty()) {
    const std::string flag(flags.substr(0, flags.find(' ')));
    flags.remove_prefix(std::min(flags.size(), flag.size() + 1));
    const std::string opposite =
        flag.starts_with("--no-") ? "-" + flag.substr(4) : "--no" + flag.substr(1);
    set(opposite.data(), opposite.size());
    const FlagValues before = values;
    set(flag.data(), flag.size());
    const auto* place = std::ranges::mismatch(values, before).in1;
    if (place == values.end()) throw Exception(fmt::format("its V8 does not take {}", flag));
    build().flags.push_back({.flag = flag, .place = place, .value = *place});
  }
}

/// The user's flags are set after ours.
void check_flags() {
  for (const NeededFlag& needed : build().flags) {
    if (*needed.place != needed.value) {
      warn_of_loss(
          fmt::format("wasm marks may be missing in this Chromium, since its --js-flags undo {}; "
                      "leave that out",
                      needed.flag));
    }
  }
}

/// An entry of V8's WasmModule::inst_traces. The last is all zeros.
struct PlacedMark {
  uint32_t offset_in_module;
  uint32_t id;
};

std::vector<PlacedMark> place_marks(wasm::Bytes module) {
  const std::vector<wasm::Section> sections = wasm::read_sections(module);
  const auto* marks = find_section(sections, wasm::SectionId::custom, wasm::kTraceInstSection);
  const auto* code = find_section(sections, wasm::SectionId::code);
  if (marks == nullptr || code == nullptr) return {};

  std::vector<uint32_t> starts;
  wasm::Reader bodies = code->content;
  for (uint32_t count = bodies.leb128(); count > 0; --count) {
    starts.push_back(static_cast<uint32_t>(bodies.sized().offset()));
  }
  std::vector<PlacedMark> placed;
  for (const wasm::Mark& mark : wasm::decode_marks(marks->content)) {
    placed.push_back({.offset_in_module = starts.at(mark.function) + mark.offset, .id = mark.id});
  }
  return placed;
}

/// V8 reads the marks of a streamed module but does not give them to it, and in this version no
/// flag turns streaming off. Compilation is lazy, so it is not too late once all bytes have
/// arrived.
void restore_marks(void* native_module, OwnedBytes bytes) {
  std::vector<PlacedMark> marks = place_marks({bytes.data, bytes.size});
  if (marks.empty()) return;
  check_flags();

  /// libc++'s std::vector. Chromium's operator new is ours too, so V8 can free it.
  struct Vector {
    PlacedMark* begin;
    PlacedMark* end;
    PlacedMark* end_of_room;
  };
  auto& known = field<Vector>(field<void*>(native_module, kModuleOfNativeModule), kMarksOfModule);
  if (known.begin != nullptr) return;
  marks.push_back({});
  known.begin = std::allocator<PlacedMark>().allocate(marks.size());
  known.end = known.end_of_room = std::ranges::copy(marks, known.begin).out;
}

}  // namespace

Engine prepare_chromium_engine() {
  if (!has_constant('\0' + std::string(kVersion))) {
    throw Exception("its version is not supported; use Debian's Chromium 156");
  }
  find_code(kReadModule);
  find_code(kReadMarks);
  const Engine engine = {
      .quirks = find_quirks(kVersion),
      .emit_trace_instruction = find_function<Engine::EmitTraceInstruction>(kEmitMark),
      .emit_byte = emit_byte,
      .set_wire_bytes = find_function<Engine::SetWireBytes>(kSetWireBytes),
      .compile = find_function<Engine::Compile>(kCompile),
      .restore_marks = restore_marks,
  };
  build().emit_ssc_mark = reinterpret_cast<Engine::EmitTraceInstruction*>(
      preserve_function(reinterpret_cast<void*>(engine.emit_trace_instruction)));
  set_flags(engine.quirks.flags);
  return engine;
}

}  // namespace jitprobe::v8
