#include "trace/export/window.h"

namespace jitprobe::trace {

void Window::set_span(int64_t from, int64_t to) {
  from_ = from;
  to_ = to;
}

void Window::add(const TrackEvent& event) {
  const Place place = advance(event.time);
  TrackState& state = state_of(*event.track);
  if (event.phase == Phase::begin) ++state.depth;
  if (event.phase == Phase::end) --state.depth;
  if (place == Place::inside) writer_.on_track_event(event);
  if (place != Place::before) return;

  if (event.phase == Phase::end) state.held.pop_back();
  if (event.phase != Phase::begin) return;
  HeldBegin& held = state.held.emplace_back();
  const auto keep = [&](std::string_view text) -> std::string_view {
    return held.texts.emplace_back(text);
  };
  for (Argument argument : event.arguments) {
    argument.key = keep(argument.key);
    if (auto* text = std::get_if<std::string_view>(&argument.value)) *text = keep(*text);
    held.arguments.push_back(argument);
  }
  held.arguments.push_back({"began_before_window", true});
  held.event = {from_,         Phase::begin, event.track, keep(event.name), keep(event.category),
                held.arguments};
}

void Window::add_counter(int64_t time, const Track& track, double value) {
  const Place place = advance(time);
  if (place == Place::before) state_of(track).value = value;
  if (place == Place::inside) writer_.on_counter(time, track, value);
}

void Window::add(const ContextSwitch& change) {
  if (advance(change.time) == Place::inside) writer_.on_switch(change);
  running_[change.cpu] = {change.in, change.in_priority};
}

void Window::add(const Wakeup& wakeup) {
  if (advance(wakeup.time) == Place::inside) writer_.on_wakeup(wakeup);
}

void Window::add(const Sample& sample) {
  if (advance(sample.time) == Place::inside) writer_.on_sample(sample);
}

Window::TrackState& Window::state_of(const Track& track) {
  if (track.index >= tracks_.size()) tracks_.resize(track.index + 1);
  TrackState& state = tracks_[track.index];
  state.track = &track;
  return state;
}

Window::Place Window::advance(int64_t time) {
  if (place_ == Place::before && time >= from_) enter();
  if (place_ == Place::inside && time > to_) leave();
  return place_;
}

void Window::enter() {
  place_ = Place::inside;
  for (TrackState& state : tracks_) {
    for (const HeldBegin& held : state.held) writer_.on_track_event(held.event);
    state.held.clear();
    if (state.value) writer_.on_counter(from_, *state.track, *state.value);
  }
  for (const auto& [cpu, held] : running_) {
    if (held.thread == nullptr) continue;
    writer_.on_switch({from_, cpu, nullptr, held.thread, "R", {}, held.priority});
  }
}

void Window::leave() {
  place_ = Place::after;
  const Argument cut{"ended_after_window", true};
  for (const TrackState& state : tracks_) {
    for (size_t i = 0; i < state.depth; ++i) {
      writer_.on_track_event({to_, Phase::end, state.track, {}, {}, {&cut, 1}});
    }
  }
  for (const auto& [cpu, held] : running_) {
    if (held.thread == nullptr) continue;
    writer_.on_switch({to_, cpu, held.thread, nullptr, "R", held.priority, {}});
  }
}

}  // namespace jitprobe::trace
