// Captured values as text, in the shapes that JavaScriptCore's probes made familiar.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "probes/definitions.h"

namespace jitprobe {

/// Appends one field. `values` are those of a record of its site.
void append_field(std::string& out, const Field& field, std::span<const std::byte> values);

/// Appends all items of a hit. Those of a `print` run together; a space parts the others.
/// The site's own text is appended as it is.
void append_items(std::string& out, const SiteDefinition& site, std::span<const std::byte> values);

}  // namespace jitprobe
