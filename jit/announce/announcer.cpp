#include "jit/announce/announcer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "printer/escape.h"
#include "probes/place.h"
#include "runtime/stderr.h"

namespace jitprobe::announce {
namespace {

struct KnownTool {
  std::string_view name;
  std::unique_ptr<Listener> (*make)();
};

constexpr std::array<KnownTool, 4> kTools = {{{"perf-map", make_perf_map},
                                              {"jitdump", make_jitdump},
                                              {"gdb", make_gdb_listener},
                                              {"record --at", make_places_listener}}};
constexpr size_t kPlaces = kTools.size() - 1;

/// As Listener::add wants it.
CodeDefinition tidied(CodeDefinition code) {
  code.name = code.name.empty() ? "unnamed" : escaped(code.name);
  std::ranges::stable_sort(code.lines, {}, &SourceLine::offset);
  std::vector<SourceLine> lines;
  for (const SourceLine& line : code.lines) {
    if (line.offset >= code.bytes.size()) break;
    if (!lines.empty() && lines.back().offset == line.offset) lines.pop_back();
    // In DWARF, an empty name would end the list of files.
    lines.push_back({line.offset, line.file.empty() ? "unnamed" : escaped(line.file), line.line});
  }
  code.lines = std::move(lines);
  return code;
}

void report_failure(size_t tool, const std::exception& error) {
  write_to_stderr(fmt::format("jitprobe: {}. No more code is announced to {}.\n",
                              escaped(error.what()), kTools[tool].name));
}

}  // namespace

void Announcer::start(Tool tool) {
  const auto index = static_cast<size_t>(tool);
  if (index >= kPlaces) throw Exception(fmt::format("there is no tool {}", index));
  if (!listeners_[index] || listeners_[index]->is_outdated()) restart(index);
}

void Announcer::start_from_environment() {
  if (!inherited_places().empty()) restart(kPlaces);
  const char* list = secure_getenv("JITPROBE_ANNOUNCE");
  if (list == nullptr) return;
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) {
    const size_t tool = std::ranges::find(kTools, name, &KnownTool::name) - kTools.begin();
    if (tool >= kPlaces) {
      write_to_stderr(fmt::format(
          "jitprobe: JITPROBE_ANNOUNCE has '{}'. List perf-map, jitdump or gdb, with commas.\n",
          escaped(name)));
      continue;
    }
    try {
      start(static_cast<Tool>(tool));
    } catch (const std::exception& error) {
      report_failure(tool, error);
    }
  }
}

bool Announcer::is_on() const {
  return std::ranges::any_of(listeners_, [](const auto& listener) { return listener != nullptr; });
}

void Announcer::add(CodeDefinition code) {
  code = tidied(std::move(code));
  for (size_t tool = 0; tool < listeners_.size(); ++tool) {
    std::unique_ptr<Listener>& listener = listeners_[tool];
    if (!listener) continue;
    try {
      listener->is_outdated() ? restart(tool) : listener->add(code);
    } catch (const std::exception& error) {
      listener.reset();
      report_failure(tool, error);
    }
  }
}

void Announcer::remove(uintptr_t address) {
  for (const auto& listener : listeners_) {
    if (listener) listener->remove(address);
  }
}

void Announcer::restart(size_t tool) {
  listeners_[tool].reset();
  std::unique_ptr<Listener> listener = kTools[tool].make();
  for_all_code_([&](CodeDefinition code) { listener->add(tidied(std::move(code))); });
  listeners_[tool] = std::move(listener);
}

}  // namespace jitprobe::announce
