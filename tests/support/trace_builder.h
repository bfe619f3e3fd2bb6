// Traces with any content, told as the chunks that programs write.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/definitions.h"
#include "runtime/format.h"
#include "trace/import/jpt/version_1.h"

namespace jitprobe::test {

/// For a chunk of bare SwitchRecords.
inline constexpr format::ChunkKind kSwitches = trace::jpt::version_1::kSwitches;

struct BuiltChunk {
  format::ChunkHeader header{};
  std::string content;

  BuiltChunk& thread(uint32_t tid, uint64_t ticks, std::string_view name = "thread");
  /// Untimed, if there are no ticks.
  BuiltChunk& hit(uint32_t site, std::optional<uint64_t> ticks,
                  const std::vector<uint64_t>& values = {});
  BuiltChunk& append(std::string_view bytes);
};

/// Its pid is 100 times its number.
format::ProcessIdentity process(uint32_t number, uint32_t parent = 0, uint32_t first_id = 0);

/// A snapshot of rax.
SiteDefinition rax_site(uint32_t id, std::string name);

/// A definition as it stands in its process's stream.
std::string framed(const std::string& definition);

/// At first, a tick is a nanosecond, the trace starts at 1000, and the program exited with 0.
class TraceBuilder {
 public:
  TraceBuilder();

  format::FileHeader& header() { return *header_; }

  BuiltChunk& chunk(format::ChunkKind kind, format::ProcessIdentity identity, uint64_t opened = 0);
  /// A chunk of events that starts with the thread's record.
  BuiltChunk& events(uint32_t tid, uint64_t opened, format::ProcessIdentity identity = process(1));
  void define(const std::vector<SiteDefinition>& sites,
              format::ProcessIdentity identity = process(1));
  void counters(uint32_t first_counter, const std::vector<uint64_t>& counts,
                format::ProcessIdentity identity = process(1));

  /// As a recorder leaves it.
  std::string bytes() const;
  /// As it is if there was no recorder: every chunk stands in the overflow.
  std::string unpacked_bytes() const;
  std::string version_1_bytes() const;

 private:
  std::unique_ptr<format::FileHeader> header_ = std::make_unique<format::FileHeader>();
  std::deque<BuiltChunk> chunks_;
};

}  // namespace jitprobe::test
