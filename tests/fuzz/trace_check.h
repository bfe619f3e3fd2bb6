// What must hold for any bytes that are read as a trace.
#pragma once

#include <memory>
#include <string_view>

#include "tests/fuzz/targets.h"
#include "trace/import/importer.h"

namespace jitprobe::fuzz {

using MakeImporter = std::unique_ptr<trace::Importer> (*)(trace::Sink&, const trace::Origin&);

/// They mean the same however they arrive, and all that takes a trace copes with them. `choice`
/// picks the size of the pieces, and the use if there is only one. False if they are refused.
bool check_trace(std::string_view bytes, MakeImporter make, Uses uses, size_t choice);

}  // namespace jitprobe::fuzz
