// A regular expression as a position automaton (Glushkov's construction). Each character or class
// in the pattern is one state, so a set of states fits in a register and nothing ever backtracks.
//
// Syntax: characters, `.`, `[a-z]`, `[^a-z]`, `( )`, `|`, `*`, `+`, `?`, and `\` before
// punctuation.
#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace regex {

/// Bit i is set if the next byte may be the one for state i.
using StateSet = uint64_t;
using ByteSet = std::bitset<256>;

/// The sign bit says that the pattern has matched. The others are for states.
inline constexpr size_t kMaxStates = 63;
inline constexpr StateSet kMatched = StateSet{1} << kMaxStates;

struct State {
  ByteSet accepts;
  StateSet next = 0;
};

struct Automaton {
  StateSet start = 0;
  std::vector<State> states;
};

/// Throws std::invalid_argument, with the cause and the offset.
Automaton parse(std::string_view pattern);

}  // namespace regex
