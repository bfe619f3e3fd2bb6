// Hears from the processes of a run that have probes, and can't reach its trace.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jitprobe {

class Strays {
 public:
  /// Marks the processes that this one starts from now on.
  explicit Strays(uint64_t run);
  ~Strays();
  Strays(const Strays&) = delete;
  Strays& operator=(const Strays&) = delete;

  /// A line for each that is new, up to a limit.
  std::vector<std::string> take_reports();

 private:
  int socket_;
  int reported_ = 0;
};

}  // namespace jitprobe
