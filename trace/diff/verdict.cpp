#include "trace/diff/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "printer/escape.h"
#include "printer/values.h"
#include "trace/model/labels.h"
#include "trace/report/excerpt.h"
#include "trace/text/hit_text.h"

namespace jitprobe::trace::diff {
namespace {

constexpr std::array kLetters = {'A', 'B'};
constexpr size_t kMostLines = 40;
constexpr size_t kMostNames = 8;

std::string text_of(const Event& event, const Comparison& comparison, size_t side) {
  std::string text = fmt::format("  {} #{:<9}", kLetters[side], event.number);
  HitText(comparison.sides()[side].survey.info.start_time).append(text, event.hit);
  return text;
}

std::string text_of(const Field& field, const Event& event) {
  Field safe = field;
  safe.text = escaped(field.text);
  safe.row = false;
  for (std::string& name : safe.bit_names) name = escaped(name);
  std::string text;
  append_field(text, safe, event.hit.values);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

uint32_t offset_of(const Site& site, const Code& code) {
  return std::ranges::find(code.sites, &site, &PlacedSite::site)->offset;
}

std::string listing(const Survey& survey, const Code& code, uint32_t from, uint32_t to) {
  std::vector<ListingLine> lines = report::lines_of(survey.info.architecture, code);
  std::erase_if(lines,
                [&](const ListingLine& line) { return line.offset < from || line.offset > to; });
  std::string text = fmt::format("  {} at {:#x}\n", escaped(code.name), code.address);
  for (const ListingLine& line : std::span(lines).first(std::min(lines.size(), kMostLines))) {
    const bool is_probe = line.kind == LineKind::probe;
    text +=
        fmt::format("  {:>9}  {}\n", fmt::format("+{:#x}", line.offset),
                    is_probe ? "probe " + escaped(label_of(code.sites[line.probe].site->definition))
                             : line.text);
  }
  if (lines.size() > kMostLines)
    text += fmt::format("{:13}and {} more\n", "", lines.size() - kMostLines);
  return text;
}

/// Either event may be null.
std::string code_between(const Comparison::Side& side, const Event* last, const Event* next) {
  const auto code_of = [&](const Event* event) {
    return event != nullptr ? side.events->code_of(*event->hit.site) : nullptr;
  };
  const Code* const left = code_of(last);
  const Code* const entered = code_of(next);
  const uint32_t from = left != nullptr ? offset_of(*last->hit.site, *left) : 0;
  const uint32_t to = entered != nullptr ? offset_of(*next->hit.site, *entered) : 0;
  if (left != nullptr && left == entered && from < to) return listing(side.survey, *left, from, to);
  return (left != nullptr ? listing(side.survey, *left, from, UINT32_MAX) : "") +
         (entered != nullptr ? listing(side.survey, *entered, 0, to) : "");
}

std::string text_of(const Parting& parting, const Comparison& comparison) {
  const Lane& lane = comparison.lanes()[parting.lane];
  std::array<const Event*, 2> events{};
  std::ranges::transform(parting.events, events.begin(),
                         [](const auto& kept) { return kept ? &kept->get() : nullptr; });
  std::string text = fmt::format(
      "The runs part in {}, after {} in common{}.\n",
      parting.values.empty() ? "their path" : "a value", quantity(lane.in_common, "event(s)"),
      comparison.lanes().size() > 1 ? fmt::format(" on thread {}", parting.lane + 1) : "");
  if (lane.in_common > 0) text += "\nThe last in common:\n";
  for (uint64_t i = lane.in_common - std::min<uint64_t>(lane.in_common, Lane::kLatest);
       i < lane.in_common; ++i) {
    text += text_of(lane.latest[i % Lane::kLatest][0].get(), comparison, 0);
  }
  text += "\nAnd then:\n";
  for (const size_t side : {0, 1}) {
    text += events[side] != nullptr ? text_of(*events[side], comparison, side)
                                    : fmt::format("  {} has no more events\n", kLetters[side]);
  }
  if (!parting.values.empty()) text += "\nThe values that differ:\n";
  for (const auto& [first, second] : parting.values) {
    text +=
        fmt::format("  A {}\n  B {}\n", text_of(*first, *events[0]), text_of(*second, *events[1]));
  }
  for (const size_t side : {0, 1}) {
    const Event* last = lane.in_common > 0
                            ? &lane.latest[(lane.in_common - 1) % Lane::kLatest][side].get()
                            : nullptr;
    const std::string code = code_between(comparison.sides()[side], last, events[side]);
    if (!code.empty())
      text += fmt::format("\nThe code in between, in {}:\n{}", kLetters[side], code);
  }
  return text;
}

/// What was not compared as it stands.
std::string notes_on(const Comparison& comparison) {
  std::string text;
  if (comparison.goes_by_shared_tags())
    text += "Note: only the events whose tags both traces have were compared.\n";
  if (const size_t distances = comparison.values().addresses().distances(); distances > 0) {
    text += fmt::format("Note: some values were taken for pointers into moved memory, at {}.\n",
                        quantity(distances, "distance(s)"));
  }
  std::vector<std::string> names;
  std::ranges::transform(comparison.values().unpaired(), std::back_inserter(names),
                         [](const std::string& name) { return escaped(name); });
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("and more");
  }
  if (!names.empty())
    text += fmt::format("Note: only one side has the values {}.\n", fmt::join(names, ", "));
  return text;
}

/// Empty if the trace does not tell.
std::string ending_of(const Health& health) {
  if (health.ending == format::Ending::exited)
    return fmt::format("exits with {}", health.ending_code);
  if (health.ending == format::Ending::signalled)
    return fmt::format("is killed by signal {}", health.ending_code);
  return "";
}

Verdict judge_events(const Comparison& comparison) {
  const auto lacks = [&](bool (*test)(const Health&)) {
    return std::ranges::any_of(comparison.sides(), [&](const Comparison::Side& side) {
      return test(comparison.parting() ? side.survey.health : side.events->health());
    });
  };
  const bool has_lost = lacks(has_lost_events);
  const bool has_ring =
      lacks([](const Health& health) { return health[Stat::overwritten_events] > 0; });
  if (const std::optional<Parting>& parting = comparison.parting()) {
    if (has_ring && comparison.lanes()[parting->lane].in_common == 0) {
      return {Outcome::unknown,
              "The rings differ from the first event that both hold: the runs parted before it, or "
              "have different probes. Record with a larger ring.\n"};
    }
    return {Outcome::different,
            text_of(*parting, comparison) +
                (has_lost ? "\nNote: events were lost, which may be why.\n" : "")};
  }
  uint64_t in_common = 0;
  for (const Lane& lane : comparison.lanes()) in_common += lane.in_common;
  const std::string events = quantity(in_common, "event(s)");
  const std::string first = ending_of(comparison.sides()[0].events->health());
  const std::string second = ending_of(comparison.sides()[1].events->health());
  if (!first.empty() && !second.empty() && first != second) {
    return {Outcome::different,
            fmt::format("The runs part at their end, after {} in common: A {}, and B {}.\n", events,
                        first, second)};
  }
  if (has_lost || has_ring) {
    return {
        Outcome::unknown,
        fmt::format("No difference in the {} that both hold, but others are missing.\n", events)};
  }
  if (in_common == 0) return {Outcome::unknown, "There are no events to compare.\n"};
  return {Outcome::same, fmt::format("The runs are the same, in {}.\n", events)};
}

}  // namespace

Verdict judge(const Comparison& comparison) {
  Verdict verdict = judge_events(comparison);
  verdict.text += notes_on(comparison);
  return verdict;
}

}  // namespace jitprobe::trace::diff
