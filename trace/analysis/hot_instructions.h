// Where samples were within their code, and what each instruction was about to read.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "printer/listing.h"
#include "trace/analysis/values.h"
#include "trace/model/sink.h"

namespace jitprobe::trace {

struct CodeSamples {
  struct Instruction {
    uint64_t samples = 0;
    /// The registers that it reads, at each of its first samples. Most never get more.
    std::vector<uint64_t> first_values;
    std::vector<FieldValues> values;  ///< from then on
  };

  const Code* code = nullptr;
  uint64_t samples = 0;
  std::map<uint32_t, Instruction> instructions;  ///< by offset

  std::vector<uint32_t> offsets() const;
  uint64_t samples_in(const ListingLine& line) const;
};

class HotInstructions {
 public:
  void start(format::Architecture architecture) { architecture_ = architecture; }
  void add(const Sample& sample);

  /// By the code's index.
  const std::map<uint32_t, CodeSamples>& by_code() const { return by_code_; }

 private:
  const Field& field_for(const RegisterPart& part);

  format::Architecture architecture_ = format::Architecture::unknown;
  std::optional<Disassembler> disassembler_;
  std::map<std::string, Field> fields_;
  std::map<uint32_t, CodeSamples> by_code_;
};

/// Of a listing's lines.
struct Loop {
  size_t first = 0;
  size_t last = 0;  ///< it jumps back to the first
  uint64_t samples = 0;
};

/// The loop with the most samples, or one inside it that has nearly as many.
std::optional<Loop> hottest_loop(std::span<const ListingLine> lines, const CodeSamples& sampled);

}  // namespace jitprobe::trace
