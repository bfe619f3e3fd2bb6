#include "cli/support/record_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "cli/support/messages.h"
#include "cli/support/size.h"
#include "printer/escape.h"
#include "trace/io/read_file.h"
#include "trace/text/hit_text.h"

namespace jitprobe::cli {
namespace {

using trace::Stat;

class Summary : public trace::Sink {
 public:
  void on_start(const trace::TraceInfo& info) override { start_time_ = info.start_time; }
  void on_site(const trace::Site& /*site*/) override { has_sites_ = true; }

  void on_hits(std::span<const trace::Hit> hits) override {
    for (const trace::Hit& hit : hits.last(std::min(hits.size(), latest_.size()))) {
      KeptHit& kept = latest_[kept_count_++ % latest_.size()];
      kept.values.assign(hit.values.begin(), hit.values.end());
      kept.hit = hit;
      kept.hit.values = kept.values;
    }
  }

  void on_count(const trace::Site& /*site*/, const trace::Process& /*in*/, uint64_t hits) override {
    counted_hits_ += hits;
  }

  void on_end(const trace::Health& /*health*/) override {
    trace::HitText text(start_time_);
    for (size_t i = kept_count_ - std::min(kept_count_, latest_.size()); i < kept_count_; ++i) {
      text.append(last_events_, latest_[i % latest_.size()].hit);
    }
    if (!last_events_.empty()) last_events_.pop_back();
  }

  bool has_sites() const { return has_sites_; }
  uint64_t counted_hits() const { return counted_hits_; }
  const std::string& last_events() const { return last_events_; }

 private:
  struct KeptHit {
    trace::Hit hit{};
    std::vector<std::byte> values;
  };

  int64_t start_time_ = 0;
  bool has_sites_ = false;
  uint64_t counted_hits_ = 0;
  std::array<KeptHit, 10> latest_;
  size_t kept_count_ = 0;
  std::string last_events_;
};

bool is_crash(ChildEnding ending) {
  constexpr std::array kRequestsToStop = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
  return ending.how == format::Ending::signalled &&
         std::ranges::count(kRequestsToStop, ending.code) == 0;
}

}  // namespace

void show_summary(const std::filesystem::path& path, std::string_view name, ChildEnding ending,
                  Sought sought) {
  Summary summary;
  const bool crashed = is_crash(ending);
  const trace::Health health =
      crashed ? trace::read_file(path, summary) : trace::read_totals(path, summary);

  std::string contents = trace::quantity(health.events, "event(s)");
  if (summary.counted_hits() > 0) {
    contents += " and " + trace::quantity(summary.counted_hits(), "counted hit(s)");
  }
  if (sought.samples) {
    contents = trace::quantity(health.samples, "sample(s)") +
               (health.events + summary.counted_hits() > 0 ? ", " + contents : "");
  }
  say(fmt::format("recorded {} in {} ({})", contents, escaped(name),
                  size_text(std::filesystem::file_size(path))));
  show_warnings(health);

  if (crashed && health.events > 0) say("its last events:\n" + summary.last_events());
  if (health.events + health.samples + summary.counted_hits() + health[Stat::dropped_events] +
          health[Stat::lost_samples] + health[Stat::overwritten_samples] >
      0) {
    return;
  }
  if (sought.wasm_functions) {
    say("no function that matches --wasm-functions was called in Node.js; `jitprobe wasm inspect` "
        "lists those of a module");
  }
  if (sought.places) say("no place of --at was reached");
  if (sought.wasm_functions || sought.places) return;
  if (sought.samples) {
    return say("no thread ran long enough outside the kernel to be sampled; try --sample=10000");
  }
  say(std::string(summary.has_sites()
                      ? "the program has probes or marks, but none was hit"
                      : "no probes were seen: the program must emit them with libjitprobe, "
                        "or run WebAssembly marks in Node.js or Chromium") +
      ". To find the hot code of any program, add --sample");
}

}  // namespace jitprobe::cli
