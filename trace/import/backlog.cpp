#include "trace/import/backlog.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "trace/import/edge_order.h"
#include "trace/import/importer.h"

namespace jitprobe::trace {
namespace {

// It begins in the order of Argument's variant.
enum Type : uint8_t {
  null,
  boolean,
  signed_integer,
  unsigned_integer,
  real,
  text,
  flow,
  last_flow,
  flow_to_bind
};

}  // namespace

void Backlog::push(int64_t time, const Record& record) {
  if (std::max(order_.size(), details_.size()) >= INT32_MAX) {
    throw Refusal("the trace has over 2 billion events or arguments; record a shorter one");
  }
  order_.push_back({time, static_cast<uint32_t>(order_.size())});
  records_.push_back(record);
}

void Backlog::add(Kind kind, const TrackEvent& event, uint64_t value) {
  const auto bits_of = [&]<typename T>(T held) -> uint64_t {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return texts_.intern(held);
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<uint64_t>(held);
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<uint64_t>(held);
    } else {
      return 0;
    }
  };
  std::vector<uint64_t> arriving;
  if (kind == Kind::complete || (kind == Kind::plain && event.phase == Phase::begin)) {
    arriving = take_flows_into(event, kind == Kind::complete);
  }
  const auto first_detail = static_cast<uint32_t>(details_.size());
  for (const Argument& argument : event.arguments) {
    details_.push_back({std::visit(bits_of, argument.value), texts_.intern(argument.key),
                        static_cast<uint8_t>(argument.value.index())});
  }
  for (const Flow& each : event.flows) {
    details_.push_back({each.id, 0, each.ends ? Type::last_flow : Type::flow});
  }
  push(event.time, {kind == Kind::plain ? backlog::kUnpaired : value, event.track->index,
                    texts_.intern(event.name), texts_.intern(event.category), first_detail,
                    static_cast<uint32_t>(event.arguments.size() + event.flows.size()), kind,
                    static_cast<uint8_t>(event.phase)});
  for (const uint64_t id : arriving) bind_flow(FlowPoint::end, id);
}

// A begin stands where it happened, but a complete slice may be written after what it holds.
std::vector<uint64_t> Backlog::take_flows_into(const TrackEvent& slice, bool is_complete) {
  std::vector<uint64_t> ids;
  while (has_flow_events_ && !order_.empty() && order_.back().time == slice.time) {
    const Record& last = records_.back();
    const auto point = static_cast<FlowPoint>(last.phase);
    if (last.kind != Kind::flow || last.track != slice.track->index ||
        (point != FlowPoint::end_at_next && (point != FlowPoint::end || !is_complete))) {
      break;
    }
    ids.push_back(last.value);
    records_.pop_back();
    order_.pop_back();
  }
  return ids;
}

void Backlog::add_flow(int64_t time, const Track& track, FlowPoint point, uint64_t id) {
  // Of several slices that begin together, it means the one that it was written with.
  if (point != FlowPoint::end_at_next && !order_.empty() && order_.back().time == time &&
      records_.back().kind == Kind::complete && records_.back().track == track.index) {
    return bind_flow(point, id);
  }
  has_flow_events_ = true;
  push(time, {.value = id,
              .track = track.index,
              .kind = Kind::flow,
              .phase = static_cast<uint8_t>(point)});
}

void Backlog::bind_flow(FlowPoint point, uint64_t id) {
  has_flow_events_ = true;
  details_.push_back({id, static_cast<uint32_t>(point), Type::flow_to_bind});
  ++records_.back().details;
}

void Backlog::add_counter(int64_t time, const Track& track, double value) {
  push(time,
       {.value = std::bit_cast<uint64_t>(value), .track = track.index, .kind = Kind::counter});
}

void Backlog::add(ContextSwitch change) {
  change.out_state = texts_[texts_.intern(change.out_state)];
  change.in_title = texts_[texts_.intern(change.in_title)];
  push(change.time, {.value = switches_.size(), .kind = Kind::context_switch});
  switches_.push_back(change);
}

void Backlog::add(const Wakeup& wakeup) {
  push(wakeup.time, {.value = wakeups_.size(), .kind = Kind::wakeup});
  wakeups_.push_back(wakeup);
}

void Backlog::add(KernelEvent event) {
  for (std::string_view* text : {&event.comm, &event.flag_text, &event.name, &event.body}) {
    *text = texts_[texts_.intern(*text)];
  }
  push(event.time, {.value = kernel_events_.size(), .kind = Kind::kernel});
  kernel_events_.push_back(event);
}

int64_t Backlog::sort() {
  const uint32_t no_name = texts_.intern("");
  texts_.drop_index();
  if (!std::ranges::is_sorted(order_, {}, &Entry::time)) {
    std::ranges::stable_sort(order_, {}, &Entry::time);
  }
  backlog::order_edges(order_, records_, no_name);
  return order_.empty() ? 0 : order_.front().time;
}

void Backlog::unpack(const Record& record, std::vector<Argument>& arguments,
                     std::vector<Flow>& flows) const {
  arguments.clear();
  flows.clear();
  for (uint32_t i = 0; i < record.details; ++i) {
    const auto [bits, key, type] = details_[record.first_detail + i];
    const std::string_view name = type < Type::flow ? texts_[key] : std::string_view();
    switch (type) {
      case Type::null: arguments.push_back({name, {}}); break;
      case Type::boolean: arguments.push_back({name, bits != 0}); break;
      case Type::signed_integer: arguments.push_back({name, static_cast<int64_t>(bits)}); break;
      case Type::unsigned_integer: arguments.push_back({name, bits}); break;
      case Type::real: arguments.push_back({name, std::bit_cast<double>(bits)}); break;
      case Type::text: arguments.push_back({name, texts_[static_cast<int64_t>(bits)]}); break;
      case Type::flow_to_bind: break;
      default: flows.push_back({bits, type == Type::last_flow});
    }
  }
}

void Backlog::play_slice_event(const Entry& entry, const TrackEvent& event,
                               Nesting& nesting) const {
  const Record& record = records_[entry.record];
  const auto duration = static_cast<int64_t>(record.value);
  if (record.kind == Kind::complete) {
    nesting.add_complete(event, duration);
  } else if (record.kind == Kind::async) {
    nesting.add_async(event, record.value);
  } else if (event.phase == Phase::begin) {
    nesting.add_paired(event, entry.record, duration);
  } else if (event.phase == Phase::end && record.value != backlog::kUnpaired) {
    nesting.add_paired(event, static_cast<uint32_t>(record.value));
  } else if (event.phase == Phase::end) {
    nesting.skip_end();
  } else {
    nesting.add(event);
  }
  for (uint32_t i = 0; has_flow_events_ && i < record.details; ++i) {
    const auto [id, point, type] = details_[record.first_detail + i];
    if (type == Type::flow_to_bind)
      nesting.bind_flow(static_cast<FlowPoint>(point), id, entry.record);
  }
}

void Backlog::play(const Roster& roster, Nesting& nesting, Sink& sink) const {
  std::vector<Argument> arguments;
  std::vector<Flow> flows;
  for (const Entry& entry : order_) {
    const Record& record = records_[entry.record];
    const auto track = [&]() -> const Track& { return roster.track_at(record.track); };
    const auto event = [&] {
      unpack(record, arguments, flows);
      return TrackEvent{entry.time,
                        static_cast<Phase>(record.phase),
                        &track(),
                        texts_[record.name],
                        texts_[record.category],
                        arguments,
                        flows};
    };
    nesting.advance(entry.time);
    switch (record.kind) {
      case Kind::plain:
      case Kind::complete:
      case Kind::async: play_slice_event(entry, event(), nesting); break;
      case Kind::flow:
        nesting.add_flow(track(), static_cast<FlowPoint>(record.phase), record.value, entry.record);
        break;
      case Kind::counter:
        sink.on_counter(entry.time, track(), std::bit_cast<double>(record.value));
        break;
      case Kind::context_switch:
        sink.on_switch(switches_[static_cast<size_t>(record.value)]);
        break;
      case Kind::kernel:
        sink.on_kernel_event(kernel_events_[static_cast<size_t>(record.value)]);
        break;
      case Kind::wakeup: sink.on_wakeup(wakeups_[static_cast<size_t>(record.value)]); break;
    }
  }
  nesting.finish();
}

}  // namespace jitprobe::trace
