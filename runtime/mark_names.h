// How a module's list of marks spells their roles, as traces of version 1 do too. The names of
// other marks mean nothing here.
#pragma once

#include <jitprobe/description.h>

#include <array>
#include <string_view>
#include <utility>

namespace jitprobe::mark_names {

/// The function's name follows these.
inline constexpr std::string_view kEnter = "wasm:enter ";
inline constexpr std::string_view kExit = "wasm:exit ";
inline constexpr std::string_view kLanding = "landing in ";
/// It is only counted, under the name that follows.
inline constexpr std::string_view kCount = "wasm:count ";
inline constexpr std::string_view kUnwind = "wasm:unwind";
/// The reason follows.
inline constexpr std::string_view kLoss = "wasm:loss ";

/// js/src/own_marks.ts has those of the npm package.
constexpr SiteRole role_of(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, SiteRole>>({
      {kEnter, SiteRole::enter},
      {kExit, SiteRole::exit},
      {kUnwind, SiteRole::unwind},
      {"wasm:host-call", SiteRole::host_call},
      {"wasm:host-return", SiteRole::host_return},
      {"wasm:host-throw", SiteRole::host_throw},
      {kLanding, SiteRole::landing},
      {kLoss, SiteRole::loss},
      {"wasm:key ", SiteRole::key_digit},
      {"wasm:switch", SiteRole::stack_switch},
  });
  for (const auto& [prefix, role] : kPrefixes) {
    if (name.starts_with(prefix)) return role;
  }
  return SiteRole::plain;
}

/// What follows the prefix.
constexpr std::string_view subject_of(std::string_view name) {
  return name.substr(name.find(' ') + 1);
}

}  // namespace jitprobe::mark_names
