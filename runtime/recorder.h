// Which trace this process records into, and the definitions that any new trace must be given.
// A process joins the trace named in its environment when it first calls anything here.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/format.h"

namespace jitprobe::recorder {

/// It never changes, as stubs are made for it.
format::Clock clock();
uint64_t now();

uint32_t reserve_id();

/// Writes a definition to the present trace and to each later one, until it is forgotten.
void define(uint32_t id, std::string definition);
void forget(uint32_t id);
/// One that is not forgotten.
std::string definition(uint32_t id);

/// Writes a definition to the present trace only.
void write_once(std::string_view definition);

/// Records into the trace at `path` instead of the environment's, until end_session().
void begin_session(const std::filesystem::path& path);
void end_session();

}  // namespace jitprobe::recorder
