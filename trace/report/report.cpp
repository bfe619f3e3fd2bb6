#include "trace/report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "trace/model/times.h"
#include "trace/report/annotated_code.h"
#include "trace/report/text.h"
#include "trace/report/typical_values.h"

namespace jitprobe::trace::report {
namespace {

using Rows = std::vector<Page::Row>;

/// Those whose weight is not 0, the heaviest first.
template <typename Range>
auto ranked(const Range& items, auto weight) {
  std::vector<const typename Range::value_type*> found;
  for (const auto& item : items) {
    if (std::invoke(weight, item) != 0) found.push_back(&item);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](const auto* item) { return std::invoke(weight, *item); });
  return found;
}

/// A step from one probe to the next includes one probe, so the quickest bounds what one costs.
std::optional<double> quickest_step(const Paths& paths) {
  std::optional<double> quickest;
  for (const Transition& step : paths.transitions()) {
    // A rare step escapes the slow path that a probe takes now and then.
    const bool is_typical = step.count >= 100 && ratio(step.count, paths.timed_hits()) >= 0.01;
    if (!is_typical || ratio(step.timed, step.count) < 0.5) continue;
    const double mean = ratio(step.time, step.count);
    quickest = std::min(quickest.value_or(mean), mean);
  }
  return quickest;
}

/// Whether its hits are the runs of a known piece of code.
bool counts_block(const SiteProfile& site) {
  const SiteDefinition& definition = site.site->definition;
  return definition.kind == ProbeKind::count && site.code != nullptr && definition.every == 1 &&
         definition.condition.empty();
}

bool has_events(const ThreadProfile& thread) { return thread.thread != nullptr; }

bool was_scheduled(const ThreadProfile& thread) { return thread.switches > 0 || thread.on_cpu > 0; }

class Summary {
 public:
  Summary(const ProfileData& profile, const Options& options)
      : profile_(profile), rows_(options.rows), page_(options.colour) {}

  std::string text(const Health& health) {
    add_headline(health);
    add_probe_cost();
    add_regions();
    add_slices();
    add_blocks();
    add_steps();
    add_chains();
    add_probes(add_hottest_code());
    add_threads();
    add_counters();
    add_instants();
    return page_.text();
  }

 private:
  void add_table(Page::Row heading, const auto& items, auto row_of) {
    Rows rows = {std::move(heading)};
    for (size_t i = 0; i < std::min(rows_, items.size()); ++i) rows.push_back(row_of(*items[i]));
    page_.table(rows, items.size());
  }

  std::vector<const SiteProfile*> hottest_probes(bool of_blocks) const {
    std::vector<const SiteProfile*> probes = profile_.probes();
    std::erase_if(probes, [&](const SiteProfile* probe) {
      return probe->hits == 0 || counts_block(*probe) != of_blocks;
    });
    std::ranges::stable_sort(probes, std::greater(), &SiteProfile::hits);
    return probes;
  }

  std::string site_name(uint32_t index, size_t width) const {
    return label(name_of(profile_.sites[index]), width);
  }

  std::string name_and_place(const SiteProfile& site) const {
    std::string name = fmt::format("{:24}", label(name_of(site)));
    if (site.code == nullptr) return name;
    const std::string source = source_at(*site.code, site.offset);
    return name + page_.dim(fmt::format("  {}+{:#x}{}", code_label(*site.code, 24), site.offset,
                                        source.empty() ? "" : "  " + source));
  }

  void add_headline(const Health& health) {
    std::vector<std::string> parts;
    if (profile_.has_times || profile_.counted == 0) {
      parts.push_back(quantity(profile_.events, "event(s)"));
    }
    if (profile_.has_times) {
      parts[0] += fmt::format(
          " in {}, on {}", time_text(time_between(profile_.first_time, profile_.last_time)),
          quantity(std::ranges::count_if(profile_.threads, has_events), "thread(s)"));
    }
    if (profile_.counted > 0) parts.push_back(quantity(profile_.counted, "counted hit(s)"));
    if (profile_.switches > 0) parts.push_back(quantity(profile_.switches, "context switch(es)"));
    page_.line(page_.bold(fmt::format("{}", fmt::join(parts, "; "))));
    for (const std::string& warning : warnings(health)) page_.line("Warning: " + warning);
    if (health[Stat::overwritten_events] > 0 && profile_.counted > 0) {
      page_.line("Note: counts cover the whole run, and events only its end");
    }
    const auto waited = static_cast<int64_t>(health.waited_ns);
    if (profile_.has_times &&
        waited > time_between(profile_.first_time, profile_.last_time) / 100) {
      page_.line("Note: threads waited " + time_text(waited) + " for the recorder");
    }
    for (const std::string& caveat : caveats(profile_)) page_.line("Note: " + caveat);
  }

  void add_probe_cost() {
    // A step much longer than a look at the clock is the program's own work, and bounds nothing.
    constexpr double kLongestUsefulStep = 100;
    const Paths& paths = profile_.paths;
    if (paths.time() == 0) return;
    const auto share = [&](double each) {
      return share_text(std::min(1.0, each * ratio(paths.timed_hits(), paths.time())));
    };
    const double least = ratio(profile_.info.clock_read_ps, 1000);
    const double most = quickest_step(paths).value_or(0);
    const bool has_most = most > 0 && most <= kLongestUsefulStep;
    std::string text = "not measured in this trace";
    if (least > 0 && has_most && most > least) {
      text = fmt::format("{} to {} (each {} for its clock, {} at most)", share(least), share(most),
                         time_text(least), time_text(most));
    } else if (has_most) {
      text = fmt::format("up to {} ({} each at most)", share(most), time_text(most));
    } else if (least > 0) {
      text = fmt::format("{} for their clock ({} each), the rest not measured", share(least),
                         time_text(least));
    }
    page_.line("Probes' own share of the time: " + text);
  }

  void add_regions() {
    const bool has_switches = std::ranges::any_of(profile_.threads, was_scheduled);
    Page::Row heading = {"total", "count", "min", "median", "p99", "max", "Regions"};
    if (has_switches) heading.insert(heading.begin() + 1, "off CPU");
    const auto weight = [](const auto& entry) { return entry.second.durations.total() + 1ULL; };
    add_table(heading, ranked(profile_.regions, weight), [&](const auto& entry) {
      const Durations& times = entry.second.durations;
      Page::Row row = {time_text(times.total()),        count_text(times.count()),
                       time_text(times.min()),          time_text(times.percentile(50)),
                       time_text(times.percentile(99)), time_text(times.max()),
                       label(entry.second.name)};
      if (has_switches) row.insert(row.begin() + 1, time_text(entry.second.off_cpu));
      return row;
    });
  }

  void add_slices() {
    int64_t all = 0;
    for (const SliceTotals& slice : profile_.slices.by_name()) add_time(all, slice.self);
    const auto weight = [](const SliceTotals& slice) {
      return slice.count == 0 ? 0 : slice.self + 1ULL;
    };
    add_table({"self", "share", "total", "count", "Slices"},
              ranked(profile_.slices.by_name(), weight), [&](const SliceTotals& slice) {
                return Page::Row{time_text(slice.self), share_text(ratio(slice.self, all)),
                                 time_text(slice.total), count_text(slice.count),
                                 label(slice.name, 60)};
              });
  }

  void add_blocks() {
    const auto blocks = hottest_probes(true);
    uint64_t all = 0;
    for (const SiteProfile* block : blocks) all += block->hits;
    add_table({"runs", "share", "Blocks"}, blocks, [&](const SiteProfile& block) {
      return Page::Row{count_text(block.hits), share_text(ratio(block.hits, all)),
                       name_and_place(block)};
    });
  }

  void add_steps() {
    const Paths& paths = profile_.paths;
    add_table({"time", "share", "each", "count", "From probe to probe"},
              ranked(paths.transitions(), &Transition::time), [&](const Transition& step) {
                return Page::Row{time_text(step.time), share_text(ratio(step.time, paths.time())),
                                 time_text(ratio(step.time, step.count)), count_text(step.count),
                                 site_name(step.from, 28) + " → " + site_name(step.to, 28)};
              });
  }

  void add_chains() {
    const Paths& paths = profile_.paths;
    Rows rows = {{"count", "Hot paths"}};
    std::set<uint32_t> covered;
    for (const Chain* chain : ranked(paths.chains(), &Chain::count)) {
      if (chain->count < 2 || rows.size() > (rows_ + 1) / 2) break;
      // A loop makes a chain from each of its probes, and one of them says it all.
      const auto sites = paths.sites_of(*chain);
      const size_t covered_before = covered.size();
      covered.insert(sites.begin(), sites.end());
      if (covered.size() == covered_before) continue;
      std::string text;
      for (const uint32_t site : sites) text += (text.empty() ? "" : " → ") + site_name(site, 19);
      rows.push_back({count_text(chain->count), text});
    }
    page_.table(rows, 0);
  }

  std::set<uint32_t> add_hottest_code() {
    const auto codes =
        ranked(profile_.codes, [&](const Code* code) { return hits_in(profile_, *code); });
    if (codes.empty()) return {};
    // The function that is called most is seldom the one that takes the time.
    const auto slices = ranked(profile_.slices.by_name(), &SliceTotals::self);
    const auto slowest = std::ranges::find_if(codes, [&](const Code* const* code) {
      return !slices.empty() && (*code)->name == slices[0]->name;
    });
    return add_code(page_, profile_, **(slowest == codes.end() ? codes[0] : *slowest), 3 * rows_);
  }

  /// The values of those that the listing has shown are not repeated.
  void add_probes(const std::set<uint32_t>& listed) {
    const auto sites = hottest_probes(false);
    if (std::ranges::all_of(sites,
                            [&](auto* site) { return listed.contains(site->site->index); })) {
      return;
    }
    uint64_t all = 0;
    for (const SiteProfile* site : sites) all += site->hits;
    add_table({"hits", "share", "Probes"}, sites, [&](const SiteProfile& site) {
      std::string text = name_and_place(site);
      if (!listed.contains(site.site->index)) {
        for (const std::string& line : typical_lines(site, 76, 2)) {
          text += fmt::format("\n{:21}{}", "", line);
        }
      }
      return Page::Row{count_text(site.hits), share_text(ratio(site.hits, all)), text};
    });
  }

  void add_threads() {
    const auto weight = [](const ThreadProfile& thread) {
      return was_scheduled(thread) ? thread.on_cpu + 1ULL : 0;
    };
    add_table({"on CPU", "off CPU", "switches", "preempted", "Threads"},
              ranked(profile_.threads, weight), [](const ThreadProfile& thread) {
                return Page::Row{
                    time_text(thread.on_cpu), time_text(thread.off_cpu),
                    count_text(thread.switches), count_text(thread.preemptions),
                    fmt::format("{} {}", thread.thread->tid, label(thread.thread->name))};
              });
  }

  void add_counters() {
    add_table({"samples", "min", "max", "last", "Counters"},
              ranked(profile_.counters, [](const auto& entry) { return entry.second.count; }),
              [](const auto& entry) {
                const CounterProfile& counter = entry.second;
                return Page::Row{count_text(counter.count), fmt::to_string(counter.min),
                                 fmt::to_string(counter.max), fmt::to_string(counter.last),
                                 label(counter.track->name)};
              });
  }

  void add_instants() {
    add_table({"count", "Instants"},
              ranked(profile_.instants, [](const auto& entry) { return entry.second; }),
              [&](const auto& entry) {
                return Page::Row{count_text(entry.second),
                                 label(profile_.slices.by_name()[entry.first].name, 60)};
              });
  }

  const ProfileData& profile_;
  size_t rows_;
  Page page_;
};

}  // namespace

std::string summary(const ProfileData& profile, const Health& health, const Options& options) {
  return Summary(profile, options).text(health);
}

std::string listings(const ProfileData& profile, const std::function<bool(const Code&)>& wanted,
                     const Options& options) {
  Page page(options.colour);
  for (const Code* code : profile.codes) {
    if (wanted(*code)) add_code(page, profile, *code, SIZE_MAX);
  }
  return page.text().empty() ? "" : page.text().substr(1);
}

std::vector<std::string> caveats(const ProfileData& profile) {
  std::vector<std::string> lines;
  const auto add = [&](uint64_t count, std::string_view noun, std::string_view what) {
    if (count > 0) lines.push_back(fmt::format("{} {}", quantity(count, noun), what));
  };
  const SliceCounts& slices = profile.unbalanced;
  add(slices.never_ended, "begin(s)", "had no end");
  add(slices.never_begun, "end(s)", "had no begin");
  add(slices.unwound, "slice(s)", "ended by an exception, a trap or a longjmp");
  add(slices.too_deep, "begin(s)", "nested too deeply to make a slice");
  add(profile.paths.unlisted_transitions(), "step(s)", "found no room in the table of steps");
  add(profile.paths.unlisted_chains(), "path(s)", "found no room in the table of paths");
  return lines;
}

}  // namespace jitprobe::trace::report
