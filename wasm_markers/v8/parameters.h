// Where a marker's arguments are when its first instruction runs, on x86-64.
#pragma once

#include <jitprobe/item.h>

#include <span>
#include <vector>

#include "wasm_markers/mark_list.h"

namespace jitprobe::v8 {

/// The items of a probe that records them.
std::vector<Item> items_for(std::span<const wasm::MarkValue> values);

}  // namespace jitprobe::v8
