#include "trace/import/timeline.h"

#include <utility>

#include "trace/import/backlog.h"

namespace jitprobe::trace {
namespace {

template <typename Event>
Event at(int64_t time, Event event) {
  event.time = time;
  return event;
}

}  // namespace

Timeline::Timeline(Sink& sink, Order order, Origin origin)
    : sink_(sink),
      origin_(std::move(origin)),
      backlog_(order == Order::any ? std::make_unique<Backlog>() : nullptr),
      nesting_(*this, sink, health_) {}

Timeline::~Timeline() = default;

bool Timeline::admit(int64_t time) {
  if (backlog_) count_kept(origin_, 1);
  const bool is_sound = time >= -kMaxTime && time <= kMaxTime;
  ++(is_sound ? health_.events : health_[Stat::damaged_events]);
  return has_admitted_last_ = is_sound;
}

bool Timeline::admit(const TrackEvent& event) {
  uint64_t text_size = event.name.size() + event.category.size();
  for (const Argument& argument : event.arguments) {
    if (const auto* text = std::get_if<std::string_view>(&argument.value))
      text_size += text->size();
  }
  budget().spend(text_size);
  if (backlog_) count_kept(origin_, 0, event.arguments.size());
  return admit(event.time);
}

void Timeline::start(int64_t time) {
  if (std::exchange(started_, true)) return;
  info_.start_time = time;
  sink_.on_start(info_);
  announce_to(sink_);
}

int64_t Timeline::pass(int64_t time) {
  start(time);
  if (time < now_) {
    ++health_[Stat::clamped_times];
  } else {
    now_ = time;
  }
  nesting_.advance(now_);
  return now_;
}

void Timeline::add(const TrackEvent& event) {
  if (!admit(event)) return;
  if (backlog_) return backlog_->add(Backlog::Kind::plain, event, 0);
  nesting_.add(at(pass(event.time), event));
}

void Timeline::add_complete(const TrackEvent& event, int64_t duration) {
  if (!admit(event)) return;
  if (duration > kMaxTime - event.time) duration = -1;
  if (backlog_) return backlog_->add(Backlog::Kind::complete, event, duration);
  nesting_.add_complete(at(pass(event.time), event), duration);
}

void Timeline::add_async(const TrackEvent& event, uint64_t id) {
  if (!admit(event)) return;
  if (backlog_) return backlog_->add(Backlog::Kind::async, event, id);
  nesting_.add_async(at(pass(event.time), event), id);
}

void Timeline::add_flow(int64_t time, const Track& track, FlowPoint point, uint64_t id) {
  if (!admit(time)) return;
  if (backlog_) return backlog_->add_flow(time, track, point, id);
  health_.skip("flows_without_slice");
}

void Timeline::bind_flow(bool flows_in, bool flows_out, uint64_t id) {
  if (!has_admitted_last_ || (!flows_in && !flows_out)) return;
  if (!backlog_) return health_.skip("flows_without_slice");
  const FlowPoint arriving = flows_out ? FlowPoint::step : FlowPoint::end;
  backlog_->bind_flow(flows_in ? arriving : FlowPoint::start, id);
}

void Timeline::add_counter(int64_t time, const Track& track, double value) {
  if (!admit(time)) return;
  if (backlog_) return backlog_->add_counter(time, track, value);
  sink_.on_counter(pass(time), track, value);
}

void Timeline::add(const ContextSwitch& change) {
  if (!admit(change.time)) return;
  if (backlog_) return backlog_->add(change);
  sink_.on_switch(at(pass(change.time), change));
}

void Timeline::add(const Wakeup& wakeup) {
  if (!admit(wakeup.time)) return;
  if (backlog_) return backlog_->add(wakeup);
  sink_.on_wakeup(at(pass(wakeup.time), wakeup));
}

void Timeline::add(const KernelEvent& event) {
  if (!admit(event.time)) return;
  if (backlog_) {
    backlog_->add(event);
  } else {
    start(event.time);
    sink_.on_kernel_event(event);
  }
}

Health Timeline::finish() {
  start(backlog_ ? backlog_->sort() : 0);
  if (backlog_) {
    BoundFlows flows;
    if (backlog_->has_flow_events()) {
      Sink nobody;
      Health uncounted;
      Nesting rehearsal(*this, nobody, uncounted);
      backlog_->play(*this, rehearsal, nobody);
      flows = rehearsal.take_flows();
    }
    Nesting nesting(*this, sink_, health_, std::move(flows));
    backlog_->play(*this, nesting, sink_);
    backlog_.reset();
  }
  nesting_.advance(INT64_MAX);
  sink_.on_end(health_);
  return health_;
}

}  // namespace jitprobe::trace
