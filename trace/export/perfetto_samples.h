// Samples as Perfetto's own profiler writes them, in a sequence of packets of their own.
#pragma once

#include <cstdint>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "trace/model/call_tree.h"

namespace jitprobe::trace {

class PerfettoSamples {
 public:
  /// The content of a TracePacket. It is valid until the next call.
  std::string_view packet_of(const Sample& sample);

 private:
  uint64_t intern_stack(const Sample& sample, protozero::pbf_writer& interned);
  void intern_frame(const Frame& frame, uint64_t id, protozero::pbf_writer& interned);
  uint64_t intern_mapping(const Symbol& symbol, protozero::pbf_writer& interned);

  std::string packet_;
  CallTree stacks_;
  std::vector<bool> has_stack_;
  FrameTable frames_;
  std::vector<bool> has_name_;  ///< by symbol
  std::map<std::string, uint64_t> mappings_;
  std::map<uint32_t, uint64_t> time_by_cpu_;
};

}  // namespace jitprobe::trace
