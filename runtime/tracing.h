// Which traces this process records into, and their streams of definitions. A process joins the
// trace named in its environment when it first calls anything here. Callers take turns, and keep
// forks out meanwhile.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "runtime/format.h"
#include "runtime/recording.h"

namespace jitprobe::tracing {

/// It never changes, as stubs are made for it.
format::Clock clock();
uint64_t now();

/// Those that take definitions. The last one also takes the events.
std::span<Recording* const> recordings();

uint32_t reserve_id();

void write(Recording& recording, std::string_view definition);
/// To each of them.
void write(std::string_view definition);

/// `fork` calls these by itself, and `_Fork` does not. The first one's result is for the second.
bool before_fork();
void after_fork_in_child(bool was_inside_record);

/// Records into the trace at `path` instead of the environment's, until end_session().
/// `define_all` first gives it the definitions of all that exists.
void begin_session(const std::filesystem::path& path,
                   const std::function<void(Recording&)>& define_all);
void end_session();

}  // namespace jitprobe::tracing
