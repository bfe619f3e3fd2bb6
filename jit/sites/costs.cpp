#include "jit/sites/costs.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <compare>
#include <map>

#include "jit/backend/backend.h"
#include "jit/backend/registers.h"
#include "jit/sites/site_table.h"
#include "runtime/hit_safe.h"
#include "runtime/known_pages.h"
#include "runtime/lanes.h"

namespace jitprobe {

constinit std::atomic<uint64_t> callback_overhead_ps;

namespace {

using format::kChunkSize;

constexpr uint32_t kMostHitsInRound = 64;

/// All of a shape that counts for its cost.
struct Likeness {
  ProbeKind kind = ProbeKind::snapshot;
  bool timed = true;
  bool flags_are_dead = false;
  bool skips = false;  ///< every hit, but the first
  bool reads_bad_pointer = false;
  uint32_t registers = 0;
  uint32_t words = 0;
  uint32_t memory_bytes = 0;

  auto operator<=>(const Likeness&) const = default;
};

Likeness likeness_of(const Shape& shape) {
  Likeness likeness{.timed = shape.timed, .flags_are_dead = shape.flags_are_dead};
  for (const Capture& capture : shape.captures) {
    if (!capture.address) {
      likeness.registers += (capture.size + 15) / 16;
    } else if (capture.field->kind == FieldKind::memory) {
      likeness.memory_bytes += capture.size;
    } else {
      ++likeness.words;
    }
  }
  // Within the limits of any probe.
  likeness.registers = std::min(likeness.registers, 400U);
  likeness.words = std::min(likeness.words, 400U);
  likeness.memory_bytes = std::min(likeness.memory_bytes, 50'000U);
  return likeness;
}

Probe twin_of(const Likeness& likeness) {
  const Register pointer = backend::first_argument();
  Probe twin{
      .kind = likeness.kind,
      .items = std::vector(likeness.registers, Item{.kind = ItemKind::value, .reg = pointer}),
      .timed = likeness.timed,
      .every = likeness.skips ? UINT32_MAX : 1};
  for (int64_t i = 0; i < likeness.words; ++i) {
    twin.items.push_back({.kind = ItemKind::word, .address = {.base = pointer, .offset = 8 * i}});
  }
  if (likeness.memory_bytes > 0) {
    twin.items.push_back(
        {.kind = ItemKind::memory, .address = {.base = pointer}, .size = likeness.memory_bytes});
  }
  if (likeness.flags_are_dead) twin.clobbers.push_back({.bank = RegisterBank::flags});
  if (likeness.kind == ProbeKind::callback) twin.callback = [](Context&) {};
  return twin;
}

/// The median of a few rounds, less what it takes to look at the clock.
uint64_t picoseconds_of(const auto& round) {
  const auto median = [](const auto& work) {
    std::array<std::chrono::nanoseconds, 15> times{};
    for (std::chrono::nanoseconds& time : times) {
      const auto start = std::chrono::steady_clock::now();
      work();
      time = std::chrono::steady_clock::now() - start;
    }
    std::ranges::sort(times);
    return times[times.size() / 2].count();
  };
  return 1000 * std::max<int64_t>(median(round) - median([] {}), 0);
}

/// While it lives, kTrialSite runs this stub, and this thread's lane is one that nobody reads.
class Trial {
 public:
  explicit Trial(const Shape& shape) : stub_(backend::make_stub(shape)) {
    provide_slot(kTrialSite);
    jitprobe_dispatch_tables.stubs[kTrialStub] = &stub_.bytes()[backend::stub_entry()];
    dispatch_entry_of(kTrialSite).stub = kTrialStub;
    if (shape.calls_back) {
      stack_ = map_anonymous(kCallbackStackSize, PROT_READ | PROT_WRITE);
      if (stack_ == nullptr) throw std::bad_alloc();
      lane_.stack_top = stack_ + kCallbackStackSize;
    }
    site_of(kTrialSite).description = &description_;
    lane_.user = kIdle;
    lane_.chunk = &chunk();
    lane_.counters = reinterpret_cast<std::byte*>(&chunk() + 1);
    real_lane_ = current_lane.exchange(&lane_);
  }

  ~Trial() {
    current_lane = real_lane_;
    site_of(kTrialSite).description = nullptr;
    if (stack_ != nullptr) munmap(stack_, kCallbackStackSize);
  }

  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  static format::ChunkHeader& chunk() {
    // A loader need not honour so large an alignment.
    static constinit std::array<std::byte, size_t{2} * kChunkSize> room{};
    return *reinterpret_cast<format::ChunkHeader*>(
        format::round_up(reinterpret_cast<uintptr_t>(room.data()), kChunkSize));
  }

 private:
  SignalsBlocked blocked_;
  StubMemory stub_;
  Description description_{
      .closures = {std::make_shared<Closure>(Closure{[](void*, jitprobe_context*) {}})}};
  std::byte* stack_ = nullptr;
  Lane* real_lane_ = nullptr;
  Lane lane_{};
};

uint64_t measure(const Likeness& likeness) {
  const std::unique_ptr<Shape> shape = lay_out_shape(twin_of(likeness), register_model());
  const uint32_t size = format::record_size(shape->timed, shape->definition.value_bytes);
  const uint32_t hits = std::clamp(kChunkSize / 4 / size, 1U, kMostHitsInRound);
  backend::Bytes code(hits * backend::site_size());
  for (size_t at = 0; at < code.size(); at += backend::site_size()) {
    backend::write_call(kTrialSite, std::span(code).subspan(at, backend::site_size()));
  }
  std::ranges::copy(backend::return_instruction(), std::back_inserter(code));
  const StubMemory function(code);

  const Trial trial(*shape);
  const uintptr_t pointer = likeness.reads_bad_pointer
                                ? uintptr_t{1} << kPageBits
                                : reinterpret_cast<uintptr_t>(&Trial::chunk());
  return picoseconds_of([&] {
           Trial::chunk().fill = sizeof(format::ChunkHeader);
           reinterpret_cast<void (*)(uintptr_t)>(function.address())(pointer);
         }) /
         hits;
}

uint32_t cost_of(const Likeness& likeness) {
  static auto* const known = new std::map<Likeness, uint32_t>;
  const auto found = known->find(likeness);
  if (found != known->end()) return found->second;
  return (*known)[likeness] =
             static_cast<uint32_t>(std::min<uint64_t>(measure(likeness), UINT32_MAX));
}

}  // namespace

ProbeCost cost_of(const Shape& shape) {
  const SiteDefinition& definition = shape.definition;
  const Likeness likeness = likeness_of(shape);
  ProbeCost cost;
  if (definition.kind == ProbeKind::count) {
    cost.untraced =
        cost_of(Likeness{.kind = ProbeKind::count, .flags_are_dead = shape.flags_are_dead});
  } else if (shape.calls_back) {
    // Of the two looks at the clock that time it, one falls outside.
    callback_overhead_ps = cost_of(Likeness{.kind = ProbeKind::callback}) + cost_of(Likeness{});
  } else {
    cost.event = cost_of(likeness);
    // Its site is in a function of its own, whose call costs what that of an idle site does.
    if (definition.mark_source == MarkSource::wasm) cost.event += cost_of(Likeness{.skips = true});
    if (likeness.words + likeness.memory_bytes > 0) {
      const uint32_t bad = cost_of(Likeness{.reads_bad_pointer = true, .words = 1});
      cost.unreadable = bad - std::min(bad, cost_of(Likeness{.words = 1}));
    }
  }
  if (definition.every > 1) {
    cost.untraced += uint64_t{definition.every - 1} * cost_of(Likeness{.skips = true});
  }
  return cost;
}

uint64_t cost_of_increment(bool is_atomic) {
  // Each has a counter of its own, as blocks do.
  const auto measure_with = [](const auto& increment) {
    static constinit std::array<std::atomic<uint64_t>, kMostHitsInRound> counters{};
    return picoseconds_of([&] { std::ranges::for_each(counters, increment); }) / counters.size();
  };
  static const uint64_t kAtomic = measure_with([](std::atomic<uint64_t>& counter) { ++counter; });
  static const uint64_t kPlain = measure_with([](std::atomic<uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  });
  return is_atomic ? kAtomic : kPlain;
}

}  // namespace jitprobe
