// The names by which a trace tells what the marks of instrumented code mean.
#pragma once

#include <string_view>

namespace jitprobe::mark_names {

/// The function's name follows these.
inline constexpr std::string_view kEnter = "wasm:enter ";
inline constexpr std::string_view kExit = "wasm:exit ";
/// An exception leaves the innermost function.
inline constexpr std::string_view kUnwind = "wasm:unwind";
/// JavaScript, itself called by wasm, calls wasm; and that call returns.
inline constexpr std::string_view kHostCall = "wasm:host-call";
inline constexpr std::string_view kHostReturn = "wasm:host-return";
/// A call from JavaScript, nested or not, ends in a trap or an exception.
inline constexpr std::string_view kHostThrow = "wasm:host-throw";
/// Marks were not recorded. The reason follows.
inline constexpr std::string_view kLoss = "wasm:loss ";

/// Native code goes on after an exception or a longjmp, in the function whose name follows. The
/// mark has that function's `frame`, and closes the slices of all frames below.
inline constexpr std::string_view kLanding = "landing in ";

}  // namespace jitprobe::mark_names
