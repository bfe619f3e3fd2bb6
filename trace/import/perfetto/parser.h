// Reads Perfetto's protobuf.
#pragma once

#include <memory>

#include "trace/import/importer.h"
#include "trace/import/perfetto/packets.h"

namespace jitprobe::trace::perfetto {

/// Packets are in no time order, and may need a later one's descriptor or clock, so all are kept.
std::unique_ptr<Importer> make_parser(Sink& sink, const Origin& origin);

}  // namespace jitprobe::trace::perfetto
