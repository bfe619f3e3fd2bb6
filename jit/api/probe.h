// A probe while it is being described.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jit/api/shape_key.h"
#include "jit/api/status.h"

struct jitprobe_probe {  // NOLINT(readability-identifier-naming)
  jitprobe::ShapeKey key;
  std::string name;
  std::optional<uint64_t> tag;
  std::optional<uint32_t> mark_id;
  std::vector<std::string> texts;
  std::shared_ptr<const jitprobe::Closure> callback;
  std::vector<std::shared_ptr<const jitprobe::Closure>> formatters;

  size_t items = 0;
  size_t text_bytes = 0;
  enum class LastItem : uint8_t { no_value, value, formatted_value } last_item = LastItem::no_value;
  std::optional<std::string> error;  ///< the first
  /// Of its sites, until it is changed in more than its name and tag.
  mutable std::shared_ptr<jitprobe::Description> description;
};

namespace jitprobe {

inline jitprobe_status status_of(const jitprobe_probe* probe) {
  if (probe == nullptr) return fail("the probe is null");
  return probe->error ? fail(probe->error->c_str()) : JITPROBE_OK;
}

}  // namespace jitprobe
