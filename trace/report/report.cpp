#include "trace/report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "trace/report/annotated_code.h"
#include "trace/report/own_share.h"
#include "trace/report/sampled_code.h"
#include "trace/report/samples.h"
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
    if (const auto own = std::invoke(weight, item); own != decltype(own){}) found.push_back(&item);
  }
  std::ranges::stable_sort(found, std::greater(),
                           [&](const auto* item) { return std::invoke(weight, *item); });
  return found;
}

constexpr const char* kTooShort = "too short";

std::string net_text(const Timing& time) {
  return time.is_too_short() ? kTooShort : time_text(time.net());
}

std::string share_of(const Timing& time, int64_t all) {
  return time.is_too_short() ? "" : share_text(ratio(time.net(), all));
}

/// What is too short to time comes last, and is not ranked by its noise.
std::pair<uint64_t, uint64_t> rank_of(const Timing& time, uint64_t count) {
  return {time.is_too_short() || count == 0 ? 0 : time.net() + 1ULL,
          time.is_too_short() ? count : 0};
}

/// Whether its hits are the runs of a known piece of code.
bool counts_block(const SiteProfile& site) {
  const SiteDefinition& definition = site.site->definition;
  return definition.kind == ProbeKind::count && site.code != nullptr && !definition.is_filtered();
}

bool has_events(const ThreadClock& thread) { return thread.thread != nullptr; }

class Summary {
 public:
  Summary(const ProfileData& profile, const Options& options)
      : profile_(profile), rows_(options.rows), page_(options.colour) {}

  std::string text(const Health& health) {
    add_headline(health);
    for (const std::string& line : own_share(profile_, health)) page_.line(line);
    add_samples(page_, profile_, rows_);
    if (profile_.scope) return page_.text();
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
    const bool has_samples = profile_.functions.samples() + profile_.samples_outside > 0;
    const bool has_span = profile_.events > 0 || (profile_.duration && !has_samples);
    if (has_samples) parts.push_back(samples_headline(profile_));
    if (has_span || (profile_.counted == 0 && !has_samples)) {
      parts.push_back(quantity(profile_.events, "event(s)"));
    }
    if (has_span) {
      parts.back() += fmt::format(
          " {}, on {}", profile_.duration ? "in " + time_text(*profile_.duration) : "without times",
          quantity(std::ranges::count_if(profile_.threads, has_events), "thread(s)"));
    }
    if (profile_.counted > 0) parts.push_back(quantity(profile_.counted, "counted hit(s)"));
    uint64_t switches = 0;
    for (const ThreadClock& thread : profile_.threads) switches += thread.switches;
    if (switches > 0) parts.push_back(quantity(switches, "context switch(es)"));
    page_.line(page_.bold(fmt::format("{}", fmt::join(parts, "; "))));
    for (const std::string& warning : warnings(health)) page_.line("Warning: " + warning);
    if (health[Stat::overwritten_events] > 0 && profile_.counted > 0) {
      page_.line("Note: counts cover the whole run, and events only its end");
    }
    for (const std::string& caveat : caveats(profile_)) page_.line("Note: " + caveat);
  }

  /// With the time off the CPU in this column, if the trace tells it.
  Page::Row with_off_cpu(Page::Row row, int column, std::string text) const {
    if (std::ranges::any_of(profile_.threads, &ThreadClock::was_scheduled)) {
      row.insert(row.begin() + column, std::move(text));
    }
    return row;
  }

  void add_regions() {
    const auto weight = [](const auto& entry) {
      return rank_of(entry.second.total, entry.second.durations.count());
    };
    add_table(
        with_off_cpu({"total", "count", "min", "median", "p99", "max", "Regions"}, 1, "off CPU"),
        ranked(profile_.slices.regions(), weight), [&](const auto& entry) {
          const auto& [times, total, unfinished] = entry.second;
          const auto text = [&](int64_t time) {
            return entry.second.total.is_too_short() ? "" : time_text(time);
          };
          return with_off_cpu({net_text(total), count_text(times.count()), text(times.min()),
                               text(times.percentile(50)), text(times.percentile(99)),
                               text(times.max()), label(entry.first)},
                              1, time_text(total.off_cpu));
        });
  }

  auto slowest_slices() const {
    return ranked(profile_.slices.by_name(),
                  [](const SliceTotals& slice) { return rank_of(slice.self, slice.count); });
  }

  void add_slices() {
    int64_t all = 0;
    for (const SliceTotals& slice : profile_.slices.by_name()) add_time(all, slice.self.net());
    add_table(with_off_cpu({"self", "share", "total", "count", "Slices"}, 3, "off CPU"),
              slowest_slices(), [&](const SliceTotals& slice) {
                return with_off_cpu(
                    {net_text(slice.self), share_of(slice.self, all), net_text(slice.total),
                     count_text(slice.count), label(slice.name, 60)},
                    3, time_text(slice.total.off_cpu));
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
    const int64_t all = profile_.paths.time().net();
    const auto weight = [](const Transition& step) {
      return rank_of(step.time, step.time.raw > 0 ? step.count : 0);
    };
    add_table({"time", "share", "each", "count", "From probe to probe"},
              ranked(profile_.paths.transitions(), weight), [&](const Transition& step) {
                const Timing& time = step.time;
                return Page::Row{
                    net_text(time), share_of(time, all),
                    time.is_too_short() ? "" : time_text(ratio(time.net(), step.count)),
                    count_text(step.count),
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
    const auto slices = slowest_slices();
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
        for (const std::string& line : typical_lines(site.values, 76, 2)) {
          text += "\n  " + line;
        }
      }
      return Page::Row{count_text(site.hits), share_text(ratio(site.hits, all)), text};
    });
  }

  void add_threads() {
    const auto weight = [](const ThreadClock& thread) {
      return thread.switches > 0 || thread.on_cpu > 0 ? thread.on_cpu + 1ULL : 0;
    };
    add_table({"on CPU", "off CPU", "switches", "preempted", "Threads"},
              ranked(profile_.threads, weight), [](const ThreadClock& thread) {
                return Page::Row{
                    time_text(thread.on_cpu), time_text(thread.off_cpu),
                    count_text(thread.switches), count_text(thread.preemptions),
                    fmt::format("{} {}", id_text(*thread.thread), label(thread.thread->name))};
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
    add_table({"count", "Instants"}, ranked(profile_.slices.by_name(), &SliceTotals::instants),
              [](const SliceTotals& name) {
                return Page::Row{count_text(name.instants), label(name.name, 60)};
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
    if (!wanted(*code)) continue;
    const auto sampled = profile.instructions.by_code().find(code->index);
    const bool has_samples = sampled != profile.instructions.by_code().end();
    if (has_samples) add_sampled_code(page, profile, sampled->second, SIZE_MAX);
    if (!profile.scope && (!has_samples || !code->sites.empty()))
      add_code(page, profile, *code, SIZE_MAX);
  }
  return page.text().empty() ? "" : page.text().substr(1);
}

std::vector<std::string> caveats(const ProfileData& profile) {
  std::vector<std::string> lines;
  const auto add = [&](uint64_t count, std::string_view noun, std::string_view what) {
    if (count > 0) lines.push_back(fmt::format("{} {}", quantity(count, noun), what));
  };
  const SliceCounts& slices = profile.unbalanced;
  add(slices.never_ended - slices.abandoned, "begin(s)", "had no end");
  add(slices.abandoned, "begin(s)", "had no end, and so no time");
  add(std::ranges::count_if(profile.slices.by_name(),
                            [](const SliceTotals& slice) { return slice.self.is_too_short(); }),
      "name(s)", "had slices too short to time: probes took over three quarters of them");
  add(slices.never_begun, "end(s)", "had no begin");
  add(slices.unwound, "slice(s)", "ended by an exception, a trap or a longjmp");
  add(slices.too_deep, "begin(s)", "nested too deeply to make a slice");
  // Fewer would change no share that we show.
  const uint64_t cut = profile.functions.cut_stacks();
  add(cut > profile.functions.samples() / 200 ? cut : 0, "stack(s)",
      "lacked the outermost frames, whose totals are too low");
  add(profile.functions.unlisted_calls(), "call(s)", "found no room in the table of callers");
  add(profile.paths.unlisted_transitions(), "step(s)", "found no room in the table of steps");
  add(profile.paths.unlisted_chains(), "path(s)", "found no room in the table of paths");
  return lines;
}

}  // namespace jitprobe::trace::report
