#include "trace/diff/comparison.h"

#include <jitprobe/exception.h>

#include <algorithm>
#include <future>

#include "trace/model/by_index.h"

namespace jitprobe::trace::diff {
namespace {

void survey_both(std::array<Comparison::Side, 2>& sides, bool with_threads) {
  auto second = std::async(std::launch::async, Survey::of, sides[1].path, with_threads);
  sides[0].survey = Survey::of(sides[0].path, with_threads);
  sides[1].survey = second.get();
}

std::optional<size_t> rank_of(const Survey& survey, const Thread& thread) {
  if (thread.index < survey.ranks.size()) return survey.ranks[thread.index];
  const bool is_first =
      survey.processes == 1 && thread.process != nullptr && thread.process->pid == thread.tid;
  return is_first ? std::optional(0) : std::nullopt;
}

uint64_t overwritten_in(const Comparison::Side& side) {
  return side.survey.health[Stat::overwritten_events];
}

}  // namespace

Comparison::Comparison(const std::filesystem::path& first, const std::filesystem::path& second,
                       Choices choices)
    : choices_(std::move(choices)), values_(choices_.is_ignored) {
  sides_[0].path = first;
  sides_[1].path = second;
  survey_both(sides_, false);
  const std::set<std::string>& names = sides_[0].survey.tagged_names;
  const std::set<std::string>& other_names = sides_[1].survey.tagged_names;
  goes_by_shared_tags_ =
      !names.empty() && !other_names.empty() &&
      std::ranges::none_of(names, [&](const auto& name) { return other_names.contains(name); });
  // Most runs have one thread, and to find all threads takes a reading of its own.
  if (overwritten_in(sides_[0]) + overwritten_in(sides_[1]) == 0 && run()) return;
  survey_both(sides_, true);
  line_up_rings();
  if (!run()) throw Exception("a trace has changed while it was read");
}

void Comparison::line_up_rings() {
  const uint64_t most = std::max(overwritten_in(sides_[0]), overwritten_in(sides_[1]));
  for (Side& side : sides_) {
    side.skipped = most - overwritten_in(side);
    if (most > 0 && (side.survey.threads > 1 || goes_by_shared_tags_)) {
      throw Exception(
          "a ring is lined up by the number of its events, which takes one thread and the same "
          "probes on both sides; record without --ring");
    }
    if (most > 0 && side.skipped >= side.survey.health.events) {
      throw Exception("one ring starts after the other trace has ended; record with a larger one");
    }
  }
}

bool Comparison::wants(size_t side, const Site& site) const {
  const std::optional<uint64_t> tag = site.definition.tag;
  return choices_.wants_site(site) &&
         (!goes_by_shared_tags_ || (tag && sides_[1 - side].survey.tags.contains(*tag)));
}

const Event* Comparison::next_of(size_t side) {
  Side& own = sides_[side];
  while (const Event* event = own.events->next()) {
    int8_t& is_wanted = element(own.is_wanted, event->hit.site->index);
    if (is_wanted == 0) is_wanted = wants(side, *event->hit.site) ? 1 : -1;
    if (is_wanted > 0 && event->number > own.skipped) return event;
  }
  return nullptr;
}

bool Comparison::is_one_place(const Site& first, const Site& second) {
  const Site*& partner = element(partner_, first.index);
  if (partner != &second && are_one_place(first.definition, second.definition)) partner = &second;
  return partner == &second;
}

void Comparison::compare(size_t lane, const Event& first, const Event& second) {
  const bool is_on_path = is_one_place(*first.hit.site, *second.hit.site);
  std::vector<FieldPair> values;
  if (is_on_path) values = values_.differences(first.hit, second.hit);
  if (!is_on_path || !values.empty()) {
    parting_ = {lane, {KeptEvent(first), KeptEvent(second)}, std::move(values)};
    return;
  }
  Lane& own = lanes_[lane];
  std::array<KeptEvent, 2>& pair = own.latest[own.in_common++ % Lane::kLatest];
  pair[0].assign(first);
  pair[1].assign(second);
}

void Comparison::offer(size_t lane, size_t side, const Event& event) {
  std::deque<KeptEvent>& others = lanes_[lane].waiting[1 - side];
  if (others.empty()) return void(lanes_[lane].waiting[side].emplace_back(event));
  const Event& other = others.front().get();
  compare(lane, side == 0 ? event : other, side == 0 ? other : event);
  others.pop_front();
}

bool Comparison::run() {
  lanes_.clear();
  lanes_.resize(std::max({sides_[0].survey.threads, sides_[1].survey.threads, 1U}));
  partner_.clear();
  values_ = Values(choices_.is_ignored);
  for (Side& side : sides_) side.events = std::make_unique<Events>(side.path);

  while (!parting_) {
    const std::array events = {next_of(0), next_of(1)};
    std::array<std::optional<size_t>, 2> ranks;
    for (const size_t side : {0, 1}) {
      if (events[side] == nullptr) continue;
      ranks[side] = rank_of(sides_[side].survey, *events[side]->hit.thread);
      if (!ranks[side]) return false;
    }
    if (!ranks[0] && !ranks[1]) break;
    const size_t lane = ranks[0].value_or(0);
    if (ranks[0] == ranks[1] && lanes_[lane].waiting[0].empty() &&
        lanes_[lane].waiting[1].empty()) {
      compare(lane, *events[0], *events[1]);
      continue;
    }
    for (const size_t side : {0, 1}) {
      const std::optional<size_t> rank = ranks[side];
      if (!rank || parting_) continue;
      // Nothing will come for it to be compared with, and the first such event tells enough.
      if (events[1 - side] == nullptr && !lanes_[*rank].waiting[side].empty()) continue;
      offer(*rank, side, *events[side]);
    }
  }
  for (size_t lane = 0; lane < lanes_.size() && !parting_; ++lane) {
    for (const size_t side : {0, 1}) {
      std::deque<KeptEvent>& waiting = lanes_[lane].waiting[side];
      if (!waiting.empty())
        parting_.emplace(Parting{lane}).events[side] = std::move(waiting.front());
    }
  }
  return true;
}

}  // namespace jitprobe::trace::diff
