#include "trace/merge/trace_merger.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "trace/merge/clocks.h"
#include "trace/model/by_index.h"
#include "trace/model/times.h"

namespace jitprobe::trace {
namespace {

/// A runtime writes its trace while it starts and exits, a little before and after our events.
constexpr int64_t kNearby = 10'000'000'000;

template <typename T>
T& add_numbered(std::deque<T>& all, T item) {
  item.index = static_cast<uint32_t>(all.size());
  return all.emplace_back(std::move(item));
}

/// A task is another trace's too, if they give it the same ids.
template <typename Task>
class Tasks {
 public:
  using Ids = std::pair<uint64_t, uint64_t>;

  /// Within one `source`, ids that come again were used again, by a new task.
  Task& find_or_add(Ids ids, const void* source, const Task& task) {
    auto& [latest, sources] = by_ids_[ids];
    if (latest == nullptr || sources.contains(source)) {
      latest = &add_numbered(all_, task);
      sources.clear();
    }
    sources.insert(source);
    return *latest;
  }

 private:
  std::deque<Task> all_;
  std::map<Ids, std::pair<Task*, std::set<const void*>>> by_ids_;
};

void take_name(auto& ours, const auto& theirs) {
  if (!theirs.name.empty()) ours.name = theirs.name;
  if (theirs.sort_index != 0) ours.sort_index = theirs.sort_index;
  ours.is_id_signed |= theirs.is_id_signed;
}

struct Count {
  const Site* site;
  const Process* process;
  uint64_t hits;
};

}  // namespace

struct TraceMerger::Shared {
  Sink& sink;
  Tasks<Process> processes;
  Tasks<Thread> threads;
  std::deque<Site> sites;
  std::deque<Code> code;
  std::deque<Symbol> symbols;
  std::deque<Track> tracks;
  std::vector<Count> counts;
  std::set<uint32_t> threads_with_track;
  bool has_probes = false;
  /// The trace that now tells what all CPUs do, if any.
  const Input* scheduler = nullptr;
  /// Up to this time, the trace that runs comes before all others.
  int64_t horizon = INT64_MIN;
};

class TraceMerger::Input : public Sink {
 public:
  Input(Shared& shared, std::string trace_name, std::function<void()> suspend)
      : name(std::move(trace_name)), shared_(shared), suspend_(std::move(suspend)) {}

  void on_start(const TraceInfo& trace_info) override {
    info = trace_info;
    has_started = true;
    suspend_();
  }

  void on_process(const Process& theirs) override {
    Process*& ours = element(processes_, theirs.index);
    if (ours == nullptr) ours = &shared_.processes.find_or_add({theirs.pid, 0}, source(), theirs);
    pids.insert(theirs.pid);
    take_name(*ours, theirs);
    shared_.sink.on_process(*ours);
  }

  void on_thread(const Thread& theirs) override {
    Thread*& ours = element(threads_, theirs.index);
    const Process* process = merged(theirs.process);
    if (ours == nullptr) {
      const uint64_t owner = process != nullptr ? process->index : UINT64_MAX;
      ours = &shared_.threads.find_or_add({owner, theirs.tid}, source(), {.tid = theirs.tid});
    }
    if (process != nullptr) ours->process = process;
    take_name(*ours, theirs);
    shared_.sink.on_thread(*ours);
  }

  void on_site(const Site& theirs) override {
    Site& ours = add_numbered(shared_.sites, theirs);
    ours.process = merged(theirs.process);
    if (theirs.first != nullptr) ours.first = sites_[theirs.first->index];
    element(sites_, theirs.index) = &ours;
    shared_.sink.on_site(ours);
  }

  void on_code(const Code& theirs) override {
    Code& ours = add_numbered(shared_.code, theirs);
    ours.process = merged(theirs.process);
    ours.load_time = aligned(theirs.load_time);
    for (PlacedSite& placed : ours.sites) placed.site = sites_[placed.site->index];
    element(code_, theirs.index) = &ours;
    shared_.sink.on_code(ours);
  }

  void on_code_release(const Code& code, const Process& in, int64_t time) override {
    shared_.sink.on_code_release(*code_[code.index], *merged(&in), aligned(time));
  }

  void on_track(const Track& theirs) override {
    Track*& ours = element(tracks_, theirs.index);
    if (ours != nullptr) return;
    ours = &add_numbered(shared_.tracks, theirs);
    ours->process = merged(theirs.process);
    ours->thread = merged(theirs.thread);
    // The slices of two traces need not nest, so only one of them gets a thread's own track.
    if (is_threads_own(*ours) &&
        (shared_.has_probes || !shared_.threads_with_track.insert(ours->thread->index).second)) {
      ours->name = name.substr(name.rfind('/') + 1);
    }
    shared_.sink.on_track(*ours);
  }

  void on_symbol(const Symbol& theirs) override {
    Symbol& ours = add_numbered(shared_.symbols, theirs);
    ours.code = merged(theirs.code);
    element(symbols_, theirs.index) = &ours;
    shared_.sink.on_symbol(ours);
  }

  void on_sample(const Sample& theirs) override {
    Sample sample = theirs;
    sample.time = wait_for(theirs.time);
    sample.thread = merged(theirs.thread);
    stack_.clear();
    for (const auto [symbol, offset] : theirs.stack) {
      symbols_[symbol->index]->code = merged(symbol->code);
      stack_.push_back({symbols_[symbol->index], offset});
    }
    sample.stack = stack_;
    shared_.sink.on_sample(sample);
  }

  void on_hits(std::span<const Hit> hits) override {
    for (const Hit& hit : hits) {
      if (aligned(hit.time) > shared_.horizon) flush_hits();
      const int64_t time = wait_for(hit.time);
      hits_.push_back(
          {time, sites_[hit.site->index], merged(hit.thread), hit.values, hit.is_timed, hit.fate});
    }
    flush_hits();
  }

  void on_track_event(const TrackEvent& theirs) override {
    TrackEvent event = theirs;
    event.time = wait_for(theirs.time);
    event.track = tracks_[theirs.track->index];
    flows_.assign(theirs.flows.begin(), theirs.flows.end());
    for (Flow& flow : flows_) flow.id ^= flow_salt;
    event.flows = flows_;
    shared_.sink.on_track_event(event);
  }

  void on_counter(int64_t time, const Track& track, double value) override {
    shared_.sink.on_counter(wait_for(time), *tracks_[track.index], value);
  }

  void on_switch(const ContextSwitch& theirs) override {
    ContextSwitch change = theirs;
    change.time = wait_for(theirs.time);
    change.out = merged(theirs.out);
    change.in = merged(theirs.in);
    if (may_schedule()) shared_.sink.on_switch(change);
  }

  void on_wakeup(const Wakeup& theirs) override {
    const Wakeup wakeup = {wait_for(theirs.time), theirs.cpu, merged(theirs.thread),
                           merged(theirs.waker)};
    if (may_schedule()) shared_.sink.on_wakeup(wakeup);
  }

  void on_wait(const Wait& theirs) override {
    shared_.sink.on_wait({merged(theirs.thread), aligned(theirs.begin), aligned(theirs.end),
                          theirs.is_callback, theirs.overhead_ps});
  }

  void on_kernel_event(const KernelEvent& theirs) override {
    KernelEvent event = theirs;
    event.time = wait_for(theirs.time);
    if (event.tgid) pids.insert(*event.tgid);
    shared_.sink.on_kernel_event(event);
  }

  bool takes_kernel_events() const override { return shared_.sink.takes_kernel_events(); }

  void on_count(const Site& site, const Process& in, uint64_t hits) override {
    shared_.counts.push_back({sites_[site.index], merged(&in), hits});
  }

  void on_end(const Health& trace_health) override {
    health = trace_health;
    has_ended = true;
    if (shared_.scheduler == this) shared_.scheduler = nullptr;
  }

  int64_t aligned(int64_t time) const { return shifted(time, alignment.offset); }

  std::string name;
  TraceInfo info;
  Alignment alignment;
  Health health;
  std::set<uint64_t> pids;
  uint64_t flow_salt = 0;  ///< keeps its flows apart from other traces' with the same ids
  uint64_t unused_scheduling = 0;
  int64_t now = INT64_MIN;  ///< of the event that waits, or else of the last
  bool has_started = false;
  bool has_ended = false;

 private:
  /// Two recordings of ours never hold the same process.
  const void* source() const { return info.has_probes ? nullptr : this; }

  const Process* merged(const Process* theirs) const {
    return theirs != nullptr ? processes_[theirs->index] : nullptr;
  }
  const Thread* merged(const Thread* theirs) const {
    return theirs != nullptr ? threads_[theirs->index] : nullptr;
  }

  const Code* merged(const Code* theirs) const {
    return theirs != nullptr ? code_[theirs->index] : nullptr;
  }

  int64_t wait_for(int64_t time) {
    now = aligned(time);
    if (now > shared_.horizon) suspend_();
    return now;
  }

  void flush_hits() {
    if (!hits_.empty()) shared_.sink.on_hits(hits_);
    hits_.clear();
  }

  /// Two accounts of one CPU would garble each other.
  bool may_schedule() {
    if (shared_.scheduler == nullptr && info.scheduling_rules != SchedulingRules::one_program) {
      shared_.scheduler = this;
    }
    const bool may = shared_.scheduler == nullptr || shared_.scheduler == this;
    if (!may) ++unused_scheduling;
    return may;
  }

  Shared& shared_;
  std::function<void()> suspend_;
  // The merged things, by this trace's indices.
  std::vector<Process*> processes_;
  std::vector<Thread*> threads_;
  std::vector<Site*> sites_;
  std::vector<Code*> code_;
  std::vector<Symbol*> symbols_;
  std::vector<Frame> stack_;
  std::vector<Track*> tracks_;
  std::vector<Hit> hits_;
  std::vector<Flow> flows_;
};

TraceMerger::TraceMerger(Sink& sink) : shared_(std::make_unique<Shared>(Shared{sink})) {}
TraceMerger::~TraceMerger() = default;

Sink& TraceMerger::add(std::string name, std::function<void()> suspend) {
  auto input = std::make_unique<Input>(*shared_, std::move(name), std::move(suspend));
  input->flow_salt = uint64_t{inputs_.size()} * 0x9e3779b97f4a7c15;
  return *inputs_.emplace_back(std::move(input));
}

std::optional<size_t> TraceMerger::next() {
  std::optional<size_t> first;
  shared_->horizon = INT64_MAX;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = *inputs_[i];
    if (input.has_ended) continue;
    if (!input.has_started) return i;
    if (first)
      shared_->horizon = std::min(shared_->horizon, std::max(input.now, inputs_[*first]->now));
    if (!first || input.now < inputs_[*first]->now) first = i;
  }
  if (reference_ == nullptr) start();
  return first;
}

void TraceMerger::start() {
  const auto rank = [](const auto& input) {
    return std::pair(knows_clocks(input->info), input->info.has_probes);
  };
  reference_ = std::ranges::max_element(inputs_, {}, rank)->get();
  TraceInfo info = reference_->info;
  for (const auto& input : inputs_) {
    if (input.get() != reference_) input->alignment = align(input->info, reference_->info);
    info.start_time = std::min(info.start_time, input->aligned(input->info.start_time));
    info.scheduling_rules = std::max(info.scheduling_rules, input->info.scheduling_rules);
    info.has_probes |= input->info.has_probes;
  }
  // Perfetto drops what is before 0, as a trace from an earlier boot would be.
  if (info.start_time < 0) {
    const int64_t lift = -(info.start_time + 1);
    for (const auto& input : inputs_) {
      input->alignment.offset = shifted(input->alignment.offset, shifted(lift, 1));
    }
    info.start_time = 0;
    info.clock = Clock::unknown;
  }
  shared_->has_probes = info.has_probes;
  shared_->sink.on_start(info);
}

void TraceMerger::check_alignment(const Input& input, Health& health) const {
  const auto begins_by_end = [](const Input& one, const Input& other) {
    const int64_t end = std::max(other.now, other.aligned(other.info.start_time));
    return one.aligned(one.info.start_time) <= shifted(end, kNearby);
  };
  const bool meet = begins_by_end(input, *reference_) && begins_by_end(*reference_, input);
  const bool share_process =
      std::ranges::any_of(input.pids, [&](uint64_t pid) { return reference_->pids.contains(pid); });
  if (input.alignment.basis == Alignment::Basis::wall_clock) {
    health.notes.push_back(fmt::format(
        "{} and {} are from different boots or machines, so only their dates align them",
        input.name, reference_->name));
  } else if (input.alignment.basis == Alignment::Basis::assumed && !(meet && share_process)) {
    health.notes.push_back(fmt::format(
        "the clocks of {} and {} can't be related: they {}, so don't compare their times",
        input.name, reference_->name, meet ? "have no process in common" : "do not overlap"));
  }
}

Health TraceMerger::finish() {
  for (const Count& count : shared_->counts) {
    shared_->sink.on_count(*count.site, *count.process, count.hits);
  }
  Health health;
  for (const auto& input : inputs_) {
    health.events += input->health.events;
    health.samples += input->health.samples;
    health.waited_ns += input->health.waited_ns;
    for (const std::string& line : warnings(input->health)) {
      health.notes.push_back(input->name + ": " + line);
    }
    if (input->unused_scheduling > 0) {
      health.notes.push_back(
          fmt::format("{}: left out {}, as another trace tells what the CPUs did then", input->name,
                      quantity(input->unused_scheduling, "scheduling event(s)")));
    }
    if (input.get() != reference_) check_alignment(*input, health);
  }
  shared_->sink.on_end(health);
  return health;
}

}  // namespace jitprobe::trace
