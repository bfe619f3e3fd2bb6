// Turns the kernel's samples into those of a trace: stacks of named code, with its bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/blocks/samples.h"
#include "recorder/perf/records.h"
#include "recorder/samples/unwinding.h"

namespace jitprobe::sampling {

class SampleNamer {
 public:
  /// A ring takes no code that would crowd out the samples.
  SampleNamer(uint64_t period_ns, uint64_t ring_bytes);

  /// What it needs of the kernel.
  perf_event_attr attributes(size_t buffer_size) const;

  void add(const perf::Record& sample, const format::TaskName& thread_name,
           symbols::AddressSpace& space);
  /// For a ring: the samples that follow need nothing that was written before.
  void start_afresh();

  blocks::SampleEncoder& encoder() { return encoder_; }

 private:
  ThreadState state_of(perf::Fields fields, uint64_t& pc);
  uint32_t id_of(symbols::Routine& routine);
  void copy_code(symbols::Routine& routine, const symbols::AddressSpace& space);

  blocks::SampleEncoder encoder_;
  blocks::StoredSample sample_;
  Stack stack_;
  std::vector<uint64_t> chain_;
  size_t longest_chain_ = PERF_MAX_STACK_DEPTH;
  const uint64_t most_code_;  ///< in one round
  uint64_t code_in_round_ = 0;
  uint32_t round_ = 1;
  uint32_t symbols_ = 0;
};

}  // namespace jitprobe::sampling
