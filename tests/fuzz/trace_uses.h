// All that is done with a trace once it is read: the report, SQL and the exporters.
#pragma once

#include <functional>
#include <span>

#include "trace/model/sink.h"

namespace jitprobe::fuzz {

using Read = std::function<trace::Health(trace::Sink&)>;
using Use = void (*)(const Read& read);

std::span<const Use> trace_uses();

}  // namespace jitprobe::fuzz
