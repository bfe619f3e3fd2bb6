#include "cli/support/places.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "printer/escape.h"
#include "recorder/places/breakpoints.h"
#include "recorder/places/captures.h"
#include "wasm_markers/instrument/on_load.h"
#include "wasm_markers/instrument/values.h"

namespace jitprobe::cli {

PlaceOptions::PlaceOptions()
    : take_place_([this](const std::string& text) {
        try {
          places_.push_back(parse_place(text));
        } catch (const Exception& error) {
          throw UsageError(fmt::format("--at '{}': {}", escaped(text), error.what()));
        }
        is_last_wasm_ = false;
      }),
      take_functions_([this](const std::string& pattern) {
        if (pattern.empty() || pattern.find('\n') != pattern.npos) {
          throw UsageError("--wasm-functions takes a pattern of one line, such as 'parse*'");
        }
        wasm_.functions.push_back(pattern);
        is_last_wasm_ = true;
      }),
      take_capture_([this](const std::string& items) { add_capture(items); }) {}

void PlaceOptions::add_capture(const std::string& items) {
  if (places_.empty() && !is_last_wasm_) {
    throw UsageError("--capture follows the --at or the --wasm-functions that it is for");
  }
  std::string& list = is_last_wasm_ ? wasm_.captures : places_.back().captures;
  list += (list.empty() && !items.empty() ? "" : ",") + items;
}

void PlaceOptions::add_to(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--at", "PLACE",
        "Put a probe at FUNCTION[+OFFSET], as the report names it; may be repeated", &take_place_},
       {"--wasm-functions", "GLOB",
        "Make slices of these WebAssembly functions, as Node.js loads them; may be repeated",
        &take_functions_},
       {"--capture", "ITEMS", "What to record there: 'rax,u32[rsp+8]', or 'args,results'",
        &take_capture_},
       {"--counts-only", "", "Only count the hits and calls of those two", &wasm_.counts_only}});
}

void PlaceOptions::pass_on() {
  if (wasm_.counts_only) {
    if (places_.empty() && !has_wasm_functions()) {
      throw UsageError("--counts-only is for --at and --wasm-functions");
    }
    const auto has_captures = [](const Place& place) { return !place.captures.empty(); };
    if (!wasm_.captures.empty() || std::ranges::any_of(places_, has_captures)) {
      throw UsageError("a count has no values: give --counts-only or --capture, not both");
    }
  }
  const size_t breakpoints = std::ranges::count_if(
      places_, [](const Place& place) { return place.offset != 0 || place.address; });
  if (breakpoints > places::kMostBreakpoints) {
    throw UsageError(fmt::format(
        "too many places: {} lie inside functions, and the CPU has {} breakpoints; record them in "
        "several runs",
        breakpoints, places::kMostBreakpoints));
  }
  try {
    for (Place& place : places_) {
      place.counts_only = wasm_.counts_only;
      places::probe_for(place);
    }
    wasm::check_captures(wasm_.captures);
  } catch (const Exception& error) {
    throw UsageError(error.what());
  }
  pass_on_places(places_);
  has_wasm_functions() ? setenv(wasm::kOnLoadVariable, wasm::on_load_text(wasm_).c_str(), 1)
                       : unsetenv(wasm::kOnLoadVariable);
}

}  // namespace jitprobe::cli
