// A trace of the processor's own work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jitprobe::trace {

class Metatrace {
 public:
  Metatrace();

  /// `detail` becomes the begin's value of that name, cut to kMaxDetail bytes.
  void begin(std::string_view name, std::string_view detail);
  /// It needs no memory, so a destructor may call it.
  void end() noexcept;

  /// A trace file, with a slice for each begin.
  std::vector<std::byte> file() const;

 private:
  static constexpr size_t kMaxDetail = 1000;

  struct Event {
    uint64_t time;
    std::string name;  ///< empty for an end
    std::string detail;
  };

  uint64_t start_time_;
  std::vector<Event> events_;
  size_t depth_ = 0;
};

}  // namespace jitprobe::trace
