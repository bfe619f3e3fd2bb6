// Finds its way through a file of one version, and hands the parts to a Reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "trace/import/jpt/reader.h"

namespace jitprobe::trace::jpt {

class Scanner {
 public:
  struct Step {
    uint64_t offset = UINT64_MAX;  ///< never before the end of the step before
    size_t size = 1;
    bool is_mostly_zeros = false;
  };

  virtual ~Scanner() = default;

  /// The bytes that it wants next. The first step is the file's header.
  const Step& step() const { return step_; }
  /// Those bytes, or fewer if the file ends there.
  virtual void take(std::span<const std::byte> bytes) = 0;
  virtual Health finish(uint64_t file_size) = 0;

 protected:
  void want(Step step) { step_ = step; }

 private:
  Step step_;
};

std::unique_ptr<Scanner> scan_version_1(const Destination& destination);
std::unique_ptr<Scanner> scan_version_2(const Destination& destination);

}  // namespace jitprobe::trace::jpt
