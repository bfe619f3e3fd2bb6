// The options of `record` that put probes into code that has none.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "probes/place.h"
#include "wasm_markers/instrument/instrument.h"

namespace jitprobe::cli {

class PlaceOptions {
 public:
  PlaceOptions();
  PlaceOptions(const PlaceOptions&) = delete;
  PlaceOptions& operator=(const PlaceOptions&) = delete;

  void add_to(std::vector<Option>& options);
  /// Call it once all are read. Throws if one is wrong, and else tells the agents of them.
  void pass_on();

  const std::vector<Place>& places() const { return places_; }
  bool has_wasm_functions() const { return !wasm_.functions.empty(); }

 private:
  void add_capture(const std::string& items);

  std::vector<Place> places_;
  wasm::InstrumentOptions wasm_;
  bool is_last_wasm_ = false;
  Option::Taker take_place_;
  Option::Taker take_functions_;
  Option::Taker take_capture_;
};

}  // namespace jitprobe::cli
