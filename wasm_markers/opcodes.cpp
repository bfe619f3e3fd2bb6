#include "wasm_markers/opcodes.h"

#include <algorithm>
#include <string_view>

namespace jitprobe::wasm {
namespace {

/// Instructions with consecutive opcodes that differ only in their names.
struct Run {
  Opcode first;
  Immediates immediates;
  std::string_view stem;
  std::string_view names;  ///< with a space between them
  Flow flow = Flow::plain;

  [[nodiscard]] constexpr uint32_t size() const {
    return static_cast<uint32_t>(std::ranges::count(names, ' ')) + 1;
  }
};

constexpr std::string_view kIntegerTests = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u";
constexpr std::string_view kFloatTests = "eq ne lt gt le ge";
constexpr std::string_view kIntegerMath =
    "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr";
constexpr std::string_view kFloatMath =
    "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign";
constexpr std::string_view kFromFloats = "f32_s f32_u f64_s f64_u";
constexpr std::string_view kFromIntegers = "i32_s i32_u i64_s i64_u";
constexpr std::string_view kSmallLaneMath =
    "shl shr_s shr_u add add_sat_s add_sat_u sub sub_sat_s sub_sat_u";
constexpr std::string_view kFloatLaneMath = "sqrt add sub mul div min max pmin pmax";
constexpr std::string_view kHalvesOf8 = "low_i8x16_s high_i8x16_s low_i8x16_u high_i8x16_u";
constexpr std::string_view kHalvesOf16 = "low_i16x8_s high_i16x8_s low_i16x8_u high_i16x8_u";
constexpr std::string_view kHalvesOf32 = "low_i32x4_s high_i32x4_s low_i32x4_u high_i32x4_u";

using enum Immediates;

constexpr auto kRuns = std::to_array<Run>({
    {0x00, none, "", "unreachable", Flow::unreachable},
    {0x01, none, "", "nop"},
    {0x02, block_type, "", "block", Flow::block},
    {0x03, block_type, "", "loop", Flow::loop},
    {0x04, block_type, "", "if", Flow::if_},
    {0x05, none, "", "else", Flow::else_},
    {0x06, block_type, "", "try", Flow::try_},
    {0x07, one_index, "", "catch", Flow::catch_},
    {0x08, one_index, "", "throw", Flow::throw_},
    {0x09, label, "", "rethrow", Flow::throw_},
    {0x0a, none, "", "throw_ref", Flow::throw_},
    {0x0b, none, "", "end", Flow::end},
    {0x0c, label, "", "br", Flow::branch},
    {0x0d, label, "", "br_if", Flow::branch_if},
    {0x0e, label_table, "", "br_table", Flow::branch},
    {0x0f, none, "", "return", Flow::return_},
    {0x10, one_index, "", "call", Flow::call},
    {0x11, two_indices, "", "call_indirect", Flow::call},
    {0x12, one_index, "", "return_call", Flow::tail_call},
    {0x13, two_indices, "", "return_call_indirect", Flow::tail_call},
    {0x14, one_index, "", "call_ref", Flow::call},
    {0x15, one_index, "", "return_call_ref", Flow::tail_call},
    {0x18, label, "", "delegate", Flow::delegate},
    {0x19, none, "", "catch_all", Flow::catch_},
    {0x1a, none, "", "drop select"},
    {0x1c, value_types, "", "select"},
    {0x1f, catch_table, "", "try_table", Flow::try_table},
    {0x20, one_index, "",
     "local.get local.set local.tee global.get global.set table.get table.set"},
    {0x28, memory, "", "i32.load i64.load f32.load f64.load"},
    {0x2c, memory, "i32.load", "8_s 8_u 16_s 16_u"},
    {0x30, memory, "i64.load", "8_s 8_u 16_s 16_u 32_s 32_u"},
    {0x36, memory, "", "i32.store i64.store f32.store f64.store"},
    {0x3a, memory, "", "i32.store8 i32.store16 i64.store8 i64.store16 i64.store32"},
    {0x3f, one_index, "memory.", "size grow"},
    {0x41, integer, "", "i32.const i64.const"},
    {0x43, bytes_4, "f32.", "const"},
    {0x44, bytes_8, "f64.", "const"},
    {0x45, none, "i32.", "eqz"},
    {0x46, none, "i32.", kIntegerTests},
    {0x50, none, "i64.", "eqz"},
    {0x51, none, "i64.", kIntegerTests},
    {0x5b, none, "f32.", kFloatTests},
    {0x61, none, "f64.", kFloatTests},
    {0x67, none, "i32.", kIntegerMath},
    {0x79, none, "i64.", kIntegerMath},
    {0x8b, none, "f32.", kFloatMath},
    {0x99, none, "f64.", kFloatMath},
    {0xa7, none, "i32.", "wrap_i64"},
    {0xa8, none, "i32.trunc_", kFromFloats},
    {0xac, none, "i64.extend_", "i32_s i32_u"},
    {0xae, none, "i64.trunc_", kFromFloats},
    {0xb2, none, "f32.convert_", kFromIntegers},
    {0xb6, none, "f32.", "demote_f64"},
    {0xb7, none, "f64.convert_", kFromIntegers},
    {0xbb, none, "", "f64.promote_f32 i32.reinterpret_f32 i64.reinterpret_f64"},
    {0xbe, none, "", "f32.reinterpret_i32 f64.reinterpret_i64"},
    {0xc0, none, "i32.extend", "8_s 16_s"},
    {0xc2, none, "i64.extend", "8_s 16_s 32_s"},
    {0xd0, heap_type, "ref.", "null"},
    {0xd1, none, "ref.", "is_null"},
    {0xd2, one_index, "ref.", "func"},
    {0xd3, none, "ref.", "eq as_non_null"},
    {0xd5, label, "br_on_", "null non_null", Flow::branch_if},

    // Garbage collection
    {0xfb0000, one_index, "struct.", "new new_default"},
    {0xfb0002, two_indices, "struct.", "get get_s get_u set"},
    {0xfb0006, one_index, "array.", "new new_default"},
    {0xfb0008, two_indices, "array.", "new_fixed new_data new_elem"},
    {0xfb000b, one_index, "array.", "get get_s get_u set"},
    {0xfb000f, none, "array.", "len"},
    {0xfb0010, one_index, "array.", "fill"},
    {0xfb0011, two_indices, "array.", "copy init_data init_elem"},
    {0xfb0014, heap_type, "ref.", "test test cast cast"},
    {0xfb0018, cast_label, "br_on_", "cast cast_fail", Flow::branch_if},
    {0xfb001a, none, "", "any.convert_extern extern.convert_any ref.i31 i31.get_s i31.get_u"},

    // Saturating conversions, bulk memory and tables
    {0xfc0000, none, "i32.trunc_sat_", kFromFloats},
    {0xfc0004, none, "i64.trunc_sat_", kFromFloats},
    {0xfc0008, two_indices, "memory.", "init"},
    {0xfc0009, one_index, "data.", "drop"},
    {0xfc000a, two_indices, "memory.", "copy"},
    {0xfc000b, one_index, "memory.", "fill"},
    {0xfc000c, two_indices, "table.", "init"},
    {0xfc000d, one_index, "elem.", "drop"},
    {0xfc000e, two_indices, "table.", "copy"},
    {0xfc000f, one_index, "table.", "grow size fill"},

    // SIMD
    {0xfd0000, memory, "v128.", "load"},
    {0xfd0001, memory, "v128.load", "8x8_s 8x8_u 16x4_s 16x4_u 32x2_s 32x2_u"},
    {0xfd0007, memory, "v128.", "load8_splat load16_splat load32_splat load64_splat store"},
    {0xfd000c, bytes_16, "", "v128.const i8x16.shuffle"},
    {0xfd000e, none, "", "i8x16.swizzle i8x16.splat i16x8.splat i32x4.splat i64x2.splat"},
    {0xfd0013, none, "", "f32x4.splat f64x2.splat"},
    {0xfd0015, bytes_1, "i8x16.", "extract_lane_s extract_lane_u replace_lane"},
    {0xfd0018, bytes_1, "i16x8.", "extract_lane_s extract_lane_u replace_lane"},
    {0xfd001b, bytes_1, "i32x4.", "extract_lane replace_lane"},
    {0xfd001d, bytes_1, "i64x2.", "extract_lane replace_lane"},
    {0xfd001f, bytes_1, "f32x4.", "extract_lane replace_lane"},
    {0xfd0021, bytes_1, "f64x2.", "extract_lane replace_lane"},
    {0xfd0023, none, "i8x16.", kIntegerTests},
    {0xfd002d, none, "i16x8.", kIntegerTests},
    {0xfd0037, none, "i32x4.", kIntegerTests},
    {0xfd0041, none, "f32x4.", kFloatTests},
    {0xfd0047, none, "f64x2.", kFloatTests},
    {0xfd004d, none, "v128.", "not and andnot or xor bitselect any_true"},
    {0xfd0054, memory_and_lane, "v128.load", "8_lane 16_lane 32_lane 64_lane"},
    {0xfd0058, memory_and_lane, "v128.store", "8_lane 16_lane 32_lane 64_lane"},
    {0xfd005c, memory, "v128.load", "32_zero 64_zero"},
    {0xfd005e, none, "", "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4"},
    {0xfd0060, none, "i8x16.", "abs neg popcnt all_true bitmask narrow_i16x8_s narrow_i16x8_u"},
    {0xfd0067, none, "f32x4.", "ceil floor trunc nearest"},
    {0xfd006b, none, "i8x16.", kSmallLaneMath},
    {0xfd0074, none, "f64x2.", "ceil floor"},
    {0xfd0076, none, "i8x16.", "min_s min_u max_s max_u"},
    {0xfd007a, none, "", "f64x2.trunc i8x16.avgr_u"},
    {0xfd007c, none, "i16x8.extadd_pairwise_", "i8x16_s i8x16_u"},
    {0xfd007e, none, "i32x4.extadd_pairwise_", "i16x8_s i16x8_u"},
    {0xfd0080, none, "i16x8.", "abs neg q15mulr_sat_s all_true bitmask"},
    {0xfd0085, none, "i16x8.narrow_", "i32x4_s i32x4_u"},
    {0xfd0087, none, "i16x8.extend_", kHalvesOf8},
    {0xfd008b, none, "i16x8.", kSmallLaneMath},
    {0xfd0094, none, "f64x2.", "nearest"},
    {0xfd0095, none, "i16x8.", "mul min_s min_u max_s max_u"},
    {0xfd009b, none, "i16x8.", "avgr_u"},
    {0xfd009c, none, "i16x8.extmul_", kHalvesOf8},
    {0xfd00a0, none, "i32x4.", "abs neg"},
    {0xfd00a3, none, "i32x4.", "all_true bitmask"},
    {0xfd00a7, none, "i32x4.extend_", kHalvesOf16},
    {0xfd00ab, none, "i32x4.", "shl shr_s shr_u add"},
    {0xfd00b1, none, "i32x4.", "sub"},
    {0xfd00b5, none, "i32x4.", "mul min_s min_u max_s max_u dot_i16x8_s"},
    {0xfd00bc, none, "i32x4.extmul_", kHalvesOf16},
    {0xfd00c0, none, "i64x2.", "abs neg"},
    {0xfd00c3, none, "i64x2.", "all_true bitmask"},
    {0xfd00c7, none, "i64x2.extend_", kHalvesOf32},
    {0xfd00cb, none, "i64x2.", "shl shr_s shr_u add"},
    {0xfd00d1, none, "i64x2.", "sub"},
    {0xfd00d5, none, "i64x2.", "mul eq ne lt_s gt_s le_s ge_s"},
    {0xfd00dc, none, "i64x2.extmul_", kHalvesOf32},
    {0xfd00e0, none, "f32x4.", "abs neg"},
    {0xfd00e3, none, "f32x4.", kFloatLaneMath},
    {0xfd00ec, none, "f64x2.", "abs neg"},
    {0xfd00ef, none, "f64x2.", kFloatLaneMath},
    {0xfd00f8, none, "i32x4.trunc_sat_", "f32x4_s f32x4_u"},
    {0xfd00fa, none, "f32x4.convert_", "i32x4_s i32x4_u"},
    {0xfd00fc, none, "i32x4.trunc_sat_", "f64x2_s_zero f64x2_u_zero"},
    {0xfd00fe, none, "f64x2.convert_low_", "i32x4_s i32x4_u"},

    // Relaxed SIMD
    {0xfd0100, none, "i8x16.relaxed_", "swizzle"},
    {0xfd0101, none, "i32x4.relaxed_trunc_", "f32x4_s f32x4_u f64x2_s_zero f64x2_u_zero"},
    {0xfd0105, none, "f32x4.relaxed_", "madd nmadd"},
    {0xfd0107, none, "f64x2.relaxed_", "madd nmadd"},
    {0xfd0109, none, "", "i8x16.relaxed_laneselect i16x8.relaxed_laneselect"},
    {0xfd010b, none, "", "i32x4.relaxed_laneselect i64x2.relaxed_laneselect"},
    {0xfd010d, none, "f32x4.relaxed_", "min max"},
    {0xfd010f, none, "f64x2.relaxed_", "min max"},
    {0xfd0111, none, "i16x8.relaxed_", "q15mulr_s dot_i8x16_i7x16_s"},
    {0xfd0113, none, "i32x4.relaxed_", "dot_i8x16_i7x16_add_s"},

    // Threads
    {0xfe0000, memory, "memory.atomic.", "notify wait32 wait64"},
    {0xfe0003, bytes_1, "atomic.", "fence"},
    {0xfe0010, memory, "", "i32.atomic.load i64.atomic.load"},
    {0xfe0012, memory, "i32.atomic.load", "8_u 16_u"},
    {0xfe0014, memory, "i64.atomic.load", "8_u 16_u 32_u"},
    {0xfe0017, memory, "", "i32.atomic.store i64.atomic.store"},
    {0xfe0019, memory, "i32.atomic.store", "8 16"},
    {0xfe001b, memory, "i64.atomic.store", "8 16 32"},
});

// The atomic read-modify-write instructions are each of these operations in each of these widths.
constexpr Opcode kFirstAtomicUpdate = 0xfe001e;
constexpr auto kAtomicOperations =
    std::to_array<std::string_view>({"add", "sub", "and", "or", "xor", "xchg", "cmpxchg"});
constexpr auto kAtomicWidths = std::to_array<std::string_view>(
    {"i32.atomic.rmw.", "i64.atomic.rmw.", "i32.atomic.rmw8.", "i32.atomic.rmw16.",
     "i64.atomic.rmw8.", "i64.atomic.rmw16.", "i64.atomic.rmw32."});
constexpr uint32_t kAtomicUpdates = kAtomicOperations.size() * kAtomicWidths.size();

std::string atomic_update_name(uint32_t position) {
  const size_t width = position % kAtomicWidths.size();
  return std::string(kAtomicWidths[width])
      .append(kAtomicOperations[position / kAtomicWidths.size()])
      .append(width < 2 ? "" : "_u");
}

constexpr OpcodeTable make_table() {
  OpcodeTable table{};
  const auto fill = [&](Opcode first, uint32_t count, OpcodeInfo info) {
    std::fill_n(&table[row_of(first)][column_of(first)], count, info);
  };
  for (const Run& run : kRuns) fill(run.first, run.size(), {run.immediates, run.flow});
  fill(kFirstAtomicUpdate, kAtomicUpdates, {memory, Flow::plain});
  return table;
}

}  // namespace

constinit const OpcodeTable kOpcodeTable = make_table();

std::string mnemonic(Opcode opcode) {
  if (opcode - kFirstAtomicUpdate < kAtomicUpdates) {
    return atomic_update_name(opcode - kFirstAtomicUpdate);
  }
  const Run& run = *std::prev(std::ranges::upper_bound(kRuns, opcode, {}, &Run::first));
  if (opcode - run.first >= run.size()) return {};
  std::string_view names = run.names;
  for (Opcode skipped = run.first; skipped < opcode; ++skipped) {
    names.remove_prefix(names.find(' ') + 1);
  }
  return std::string(run.stem).append(names.substr(0, names.find(' ')));
}

}  // namespace jitprobe::wasm
