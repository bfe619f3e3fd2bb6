// A trace's hits, taken one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "trace/model/sink.h"

namespace jitprobe::trace::diff {

struct Event {
  Hit hit{};
  uint64_t number = 0;  ///< among all hits that the trace holds, from 1
};

/// One that has its own values. It can be moved, but not copied.
class KeptEvent {
 public:
  KeptEvent() = default;
  explicit KeptEvent(const Event& event) { assign(event); }
  KeptEvent(KeptEvent&&) = default;
  KeptEvent& operator=(KeptEvent&&) = default;

  void assign(const Event& event) {
    values_.assign(event.hit.values.begin(), event.hit.values.end());
    event_ = event;
    event_.hit.values = values_;
  }
  const Event& get() const { return event_; }

 private:
  Event event_;
  std::vector<std::byte> values_;
};

/// A thread of its own reads ahead. The sites and threads of its events live as long as it does.
class Events {
 public:
  explicit Events(const std::filesystem::path& path);
  ~Events();

  /// Null after the last. It is valid until the next call. Throws if the trace can't be read.
  const Event* next() {
    if (rest_.empty() && !refill()) return nullptr;
    const Event* event = rest_.data();
    rest_ = rest_.subspan(1);
    return event;
  }

  /// The registered code that holds the site, or null.
  const Code* code_of(const Site& site) const;
  /// Ask after the last event.
  const Health& health() const;

 private:
  class Reader;

  bool refill();

  std::unique_ptr<Reader> reader_;
  std::span<const Event> rest_;
};

}  // namespace jitprobe::trace::diff
