// How bytes become the model. A trace's content chooses its importer, never its name.
#pragma once

#include <jitprobe/exception.h>

#include <cstddef>
#include <memory>
#include <span>

#include "trace/model/sink.h"

namespace jitprobe::trace {

/// The bytes are not a trace that this version reads. The message does not say where they are from.
class Refusal : public Exception {
 public:
  using Exception::Exception;
};

/// Feeds one Sink. Both calls may throw a Refusal.
class Importer {
 public:
  virtual ~Importer() = default;

  /// Takes the next bytes, cut anywhere.
  virtual void parse(std::span<const std::byte> bytes) = 0;
  /// Ends with the sink's on_end.
  virtual Health finish() = 0;
};

/// Reads any format that we know.
std::unique_ptr<Importer> make_importer(Sink& sink);

}  // namespace jitprobe::trace
