#include "wasm_markers/v8/engine.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>

#include <algorithm>
#include <array>

namespace jitprobe::v8 {
namespace {

// The asynchronous decoder of streamed modules drops their marks. Without it, V8 collects a stream
// and compiles it like any other bytes.
constexpr std::string_view kCommonFlags = "--no-wasm-async-compilation";

// From V8 12 on, inlining into JavaScript drops marks. Pinning needs the baseline compiler,
// Liftoff.
constexpr std::array kQuirks = {
    // Node.js 20
    Quirks{.version_prefix = "11.3.",
           .flags = "--experimental-wasm-instruction-tracing",
           .optimizer_drops_marks = false},
    // Node.js 22
    Quirks{.version_prefix = "12.4.",
           .flags = "--experimental-wasm-instruction-tracing --no-turbo-inline-js-wasm-calls",
           .optimizer_drops_marks = false},
    // Node.js 24
    Quirks{.version_prefix = "13.6.",
           .flags =
               "--experimental-wasm-instruction-tracing --no-turbo-inline-js-wasm-calls --liftoff",
           .optimizer_drops_marks = true},
    // Node.js 26
    Quirks{.version_prefix = "14.6.",
           .flags =
               "--experimental-wasm-instruction-tracing --no-turbo-inline-js-wasm-calls --liftoff",
           .optimizer_drops_marks = true},
    // Chromium 156, which has none of the common flags and gets only these
    Quirks{.version_prefix = "15.6.",
           .flags = "--wasm-instruction-tracing --no-turbo-inline-js-wasm-calls --liftoff "
                    "--wasm-lazy-compilation",
           .optimizer_drops_marks = true},
};

}  // namespace

std::string Quirks::all_flags() const { return fmt::format("{} {}", kCommonFlags, flags); }

const Quirks& find_quirks(std::string_view version) {
  const auto* quirks = std::ranges::find_if(
      kQuirks, [&](const Quirks& row) { return version.starts_with(row.version_prefix); });
  if (quirks == kQuirks.end()) {
    throw Exception(
        fmt::format("its V8, {}, is not supported; use Node.js 20, 22, 24 or 26", version));
  }
  return *quirks;
}

}  // namespace jitprobe::v8
