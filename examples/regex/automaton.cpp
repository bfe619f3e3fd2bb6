#include "automaton.h"

#include <bit>
#include <cctype>
#include <stdexcept>
#include <string>

namespace regex {
namespace {

constexpr size_t kMaxPatternSize = 1000;

/// All that the rest of a pattern needs to know about a part of it.
struct Part {
  StateSet first = 0;
  StateSet last = 0;
  bool optional = true;
};

class Parser {
 public:
  explicit Parser(std::string_view pattern) : pattern_(pattern) {}

  Automaton parse() {
    if (pattern_.size() > kMaxPatternSize) fail("it is longer than 1000 bytes");
    const Part whole = alternatives();
    if (!at_end()) fail("this ) has no (");
    connect(whole.last, kMatched);
    return {.start = whole.first | (whole.optional ? kMatched : 0), .states = states_};
  }

 private:
  Part alternatives() {
    Part any = sequence();
    while (take('|')) {
      const Part other = sequence();
      any = {any.first | other.first, any.last | other.last, any.optional || other.optional};
    }
    return any;
  }

  Part sequence() {
    Part head;
    while (!at_end() && !at_one_of("|)")) {
      const Part tail = repetition();
      connect(head.last, tail.first);
      head = {.first = head.first | (head.optional ? tail.first : 0),
              .last = tail.last | (tail.optional ? head.last : 0),
              .optional = head.optional && tail.optional};
    }
    return head;
  }

  Part repetition() {
    Part part = atom();
    if (at_one_of("*+")) connect(part.last, part.first);
    if (at_one_of("*?")) part.optional = true;
    if (at_one_of("*+?")) ++offset_;
    return part;
  }

  Part atom() {
    if (at_one_of("*+?")) fail("there is nothing to repeat");
    if (at_one_of("^${")) fail("anchors and counts are not supported");
    if (take('.')) return new_state(ByteSet().set().reset('\n').reset('\r'));
    if (take('[')) return new_state(byte_class());
    if (!take('(')) return new_state(ByteSet().set(literal()));
    const Part group = alternatives();
    if (!take(')')) fail("a ) is missing");
    return group;
  }

  ByteSet byte_class() {
    const bool negated = take('^');
    ByteSet bytes;
    while (!take(']')) {
      if (at_end()) fail("a ] is missing");
      if (ahead("[:")) fail("named classes are not supported");
      const unsigned low = literal();
      const unsigned high = !ahead("-]") && take('-') ? literal() : low;
      if (high < low) fail("the range runs backwards");
      for (unsigned byte = low; byte <= high; ++byte) bytes.set(byte);
    }
    return negated ? ~bytes : bytes;
  }

  uint8_t literal() {
    const bool escaped = take('\\');
    if (at_end()) fail("it ends too early");
    const auto byte = static_cast<uint8_t>(pattern_[offset_]);
    if (escaped && std::ispunct(byte) == 0) fail("only punctuation may follow a \\");
    ++offset_;
    return byte;
  }

  Part new_state(const ByteSet& accepts) {
    if (states_.size() == kMaxStates) fail("there are more than 63 characters and classes");
    const StateSet state = StateSet{1} << states_.size();
    states_.push_back({.accepts = accepts});
    return {.first = state, .last = state, .optional = false};
  }

  void connect(StateSet from, StateSet to) {
    for (; from != 0; from &= from - 1) states_[std::countr_zero(from)].next |= to;
  }

  bool at_end() const { return offset_ == pattern_.size(); }
  bool ahead(std::string_view text) const { return pattern_.substr(offset_).starts_with(text); }
  bool at_one_of(std::string_view set) const {
    return pattern_.find_first_of(set, offset_) == offset_;
  }

  bool take(char c) {
    const bool found = ahead({&c, 1});
    if (found) ++offset_;
    return found;
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::invalid_argument("at offset " + std::to_string(offset_) +
                                " of the pattern: " + cause);
  }

  std::string_view pattern_;
  size_t offset_ = 0;
  std::vector<State> states_;
};

}  // namespace

Automaton parse(std::string_view pattern) { return Parser(pattern).parse(); }

}  // namespace regex
