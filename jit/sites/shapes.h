// What sites share: descriptions, their shapes, and the shapes' stubs.
#pragma once

#include <jitprobe/jitprobe.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jit/announce/announcer.h"
#include "jit/memory/stub_memory.h"
#include "probes/shape.h"
#include "runtime/recording.h"

namespace jitprobe {

/// A callback or a formatter. The last pointer to it calls `destroy`.
struct Closure {
  jitprobe_callback callback = nullptr;
  jitprobe_formatter formatter = nullptr;
  void* user = nullptr;
  jitprobe_destructor destroy = nullptr;
};

struct Stub {
  StubMemory memory;
  uint32_t index;  ///< in the dispatch tables
  ProbeKind kind;
};

/// Shapes that differ only in what they call their values have one stub.
struct LiveShape {
  std::unique_ptr<const Shape> layout;
  std::shared_ptr<const Stub> stub;
  uint32_t id = 0;  ///< of its definition
};

/// All of a probe but its name and tag.
struct Description {
  std::shared_ptr<const LiveShape> shape;
  std::optional<uint32_t> mark_id;
  std::vector<std::string> texts;
  /// The callback, or the formatters in the order of their items.
  std::vector<std::shared_ptr<const Closure>> closures;

  /// Together, its sites hold one share of it. That keeps each of them smaller.
  uint32_t sites = 0;
  std::shared_ptr<Description> share_of_sites;
};

/// The name that a site without one goes by.
std::string_view name_of_kind(ProbeKind kind);

/// Lets a ring forget the definition of a shape, site or piece of code once no event needs it.
void retire(uint32_t id);

class Shapes {
 public:
  explicit Shapes(announce::Announcer& announcer);

  /// The description that has nothing but a shape. `key` stands for that, and `describe` is called
  /// only if it is new. Throws if the probe can't be made.
  const std::shared_ptr<Description>& find(std::string_view key,
                                           const std::function<Probe()>& describe);

  void define_all(Recording& recording) const;
  void visit_stubs(const announce::Announcer::Visit& visit) const;

 private:
  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::shared_ptr<const Stub> stub_for(const Shape& shape);
  /// A few are kept for an engine that compiles and frees one function over and over.
  void drop_unused();

  announce::Announcer& announcer_;
  std::unordered_map<std::string, std::shared_ptr<Description>, KeyHash, std::equal_to<>> by_key_;
  std::unordered_map<std::string_view, std::shared_ptr<const Stub>> by_code_;
  std::vector<uint32_t> free_stub_indices_;
  size_t size_to_drop_at_ = 0;
};

}  // namespace jitprobe
