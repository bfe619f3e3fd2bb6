#include "jit/sites/shapes.h"

#include <fmt/format.h>

#include <array>

#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/guard/fault_guard.h"
#include "jit/guard/stack_switches.h"
#include "jit/sites/costs.h"
#include "jit/sites/dispatch.h"
#include "runtime/code_log.h"
#include "runtime/tracing.h"

namespace jitprobe {
namespace {

constexpr size_t kShapesAlwaysKept = 256;

CodeDefinition describe_stub(const Stub& stub) {
  return {.name = fmt::format("probe:{}", name_of_kind(stub.kind)),
          .address = stub.memory.address(),
          .bytes = std::string(stub.memory.bytes())};
}

std::string definition_of(const LiveShape& shape) {
  ShapeDefinition definition{shape.layout->definition};
  definition.common.id = shape.id;
  definition.common.cost = cost_of(*shape.layout);
  return encode(definition);
}

}  // namespace

std::string_view name_of_kind(ProbeKind kind) {
  static constexpr std::array kNames = {"print", "snapshot", "mark", "begin",
                                        "end",   "count",    "probe"};
  return kNames[static_cast<size_t>(kind)];
}

void retire(uint32_t id) {
  for (Recording* recording : tracing::recordings()) {
    if (recording->is_ring())
      tracing::write(*recording, encode(Retirement{tracing::reserve_id(), id}));
  }
}

Shapes::Shapes(announce::Announcer& announcer) : announcer_(announcer) {
  jitprobe_dispatch_tables.stubs[0] = backend::stub_that_skips();
}

const std::shared_ptr<Description>& Shapes::find(std::string_view key,
                                                 const std::function<Probe()>& describe) {
  if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
  if (by_key_.size() >= size_to_drop_at_) drop_unused();

  LiveShape shape{.layout = lay_out_shape(describe(), register_model())};
  if (shape.layout->reads_memory) install_fault_guard();
  shape.stub = stub_for(*shape.layout);
  shape.id = tracing::reserve_id();
  if (!tracing::recordings().empty()) tracing::write(definition_of(shape));
  if (shape.layout->definition.field_with(ItemRole::frame) != nullptr) watch_stack_switches();
  auto plain = std::make_shared<Description>();
  plain->shape = std::make_shared<const LiveShape>(std::move(shape));
  return by_key_.emplace(key, std::move(plain)).first->second;
}

std::shared_ptr<const Stub> Shapes::stub_for(const Shape& shape) {
  const backend::Bytes code = backend::make_stub(shape);
  const auto known = by_code_.find({reinterpret_cast<const char*>(code.data()), code.size()});
  if (known != by_code_.end()) return known->second;

  if (free_stub_indices_.empty()) {
    if (by_code_.size() + 1 == kTrialStub) {
      throw Exception(fmt::format("at most {} shapes of probe can exist at once", kTrialStub - 1));
    }
    free_stub_indices_.push_back(static_cast<uint32_t>(by_code_.size() + 1));
  }
  const std::shared_ptr<const Stub> stub(
      new Stub{StubMemory(code), free_stub_indices_.back(), shape.definition.kind});
  by_code_.emplace(stub->memory.bytes(), stub);
  free_stub_indices_.pop_back();
  jitprobe_dispatch_tables.stubs[stub->index] = &stub->memory.bytes()[backend::stub_entry()];
  if (announcer_.is_on()) announcer_.add(describe_stub(*stub));
  if (code_log::is_wanted()) {
    code_log::add({.address = stub->memory.address(),
                   .size = static_cast<uint32_t>(code.size()),
                   .kind = format::CodeKind::probe},
                  describe_stub(*stub).name);
  }
  return stub;
}

void Shapes::drop_unused() {
  std::erase_if(by_key_, [](const auto& entry) {
    if (entry.second.use_count() > 1 || entry.second->shape.use_count() > 1) return false;
    retire(entry.second->shape->id);
    return true;
  });
  std::erase_if(by_code_, [&](const auto& entry) {
    if (entry.second.use_count() > 1) return false;
    announcer_.remove(entry.second->memory.address());
    free_stub_indices_.push_back(entry.second->index);
    return true;
  });
  size_to_drop_at_ = (2 * by_key_.size()) + kShapesAlwaysKept;
}

void Shapes::define_all(Recording& recording) const {
  for (const auto& [key, plain] : by_key_) tracing::write(recording, definition_of(*plain->shape));
  define_stack_switches(recording);
}

void Shapes::visit_stubs(const announce::Announcer::Visit& visit) const {
  for (const auto& [code, stub] : by_code_) visit(describe_stub(*stub));
}

}  // namespace jitprobe
