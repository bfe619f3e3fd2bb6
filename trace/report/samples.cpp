#include "trace/report/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "probes/code_names.h"
#include "trace/report/sampled_code.h"

namespace jitprobe::trace::report {
namespace {

constexpr size_t kNameWidth = 72;
constexpr size_t kCallerWidth = 32;
constexpr size_t kMostCallers = 2;
/// Tiers and callers are given for the functions that have this share, and have it of those.
constexpr double kNotable = 0.02;

std::string short_name(const FunctionTotals& function) {
  return function.module.empty() ? without_folders(function.name) : without_types(function.name);
}

class Functions {
 public:
  Functions(Page& page, const HotFunctions& sampled) : page_(page), sampled_(sampled) {}

  void add_kinds() {
    std::vector<std::string> parts;
    for (const auto& [kind, words] : {std::pair(CodeKind::generated, "generated code"),
                                      {CodeKind::engine, "the engine and its libraries"},
                                      {CodeKind::probe, "probes"},
                                      {CodeKind::unknown, "unknown"}}) {
      const int64_t time = sampled_.time_in(kind);
      if (time > 0 || kind <= CodeKind::generated)
        parts.push_back(fmt::format("{} {}", words, share(time)));
    }
    page_.line(fmt::format("Shares of the samples: {}", fmt::join(parts, ", ")));
  }

  void add_by_self(size_t rows) {
    add_table("Functions", ranked([](const FunctionTotals& each) { return each.self; }), rows,
              true);
  }

  /// A function that does little but call one other would only repeat that one's row. But the
  /// engine's row does not tell for which of the program's functions it works.
  void add_by_total(size_t rows) {
    std::vector<int64_t> in_one_callee(sampled_.functions().size());
    for (const CallTotals& call : sampled_.calls()) {
      if (sampled_.functions()[call.caller].kind == CodeKind::generated &&
          sampled_.functions()[call.callee].kind == CodeKind::engine) {
        continue;
      }
      in_one_callee[call.caller] = std::max(in_one_callee[call.caller], call.total.time);
    }
    std::vector<uint32_t> order =
        ranked([](const FunctionTotals& each) { return each.total.time; });
    std::erase_if(order, [&](uint32_t index) {
      const FunctionTotals& function = sampled_.functions()[index];
      return ratio(function.self, function.total.time) > 0.9 ||
             ratio(in_one_callee[index], function.total.time) > 0.9 ||
             ratio(function.total.time, sampled_.time()) < kNotable;
    });
    add_table("Functions with their callees", order, rows, false);
  }

 private:
  std::string share(int64_t time) const { return share_text(ratio(time, sampled_.time())); }

  std::vector<uint32_t> ranked(int64_t (*weight)(const FunctionTotals&)) const {
    const auto weight_of = [&](uint32_t index) { return weight(sampled_.functions()[index]); };
    std::vector<uint32_t> order(sampled_.functions().size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](uint32_t index) { return weight_of(index) == 0; });
    std::ranges::stable_sort(order, std::greater(), weight_of);
    return order;
  }

  void add_table(const std::string& title, const std::vector<uint32_t>& order, size_t rows,
                 bool has_details) {
    std::vector<Page::Row> table = {{"self", "share", "total", "share", title}};
    for (const uint32_t index : std::span(order).first(std::min(rows, order.size()))) {
      const FunctionTotals& function = sampled_.functions()[index];
      std::string text = label(short_name(function), kNameWidth);
      const std::string file = label(function.module.substr(function.module.rfind('/') + 1));
      if (!file.empty() && !text.starts_with(file + "+")) text += page_.dim("  " + file);
      if (has_details) text += tiers_of(function);
      table.push_back({time_text(function.self), share(function.self),
                       time_text(function.total.time), share(function.total.time), text});
      if (has_details && ratio(function.self, sampled_.time()) >= kNotable) {
        table.back().back() += callers_of(index);
      }
    }
    page_.table(table, order.size());
  }

  std::string tiers_of(const FunctionTotals& function) const {
    std::vector<TierTotals> tiers = function.tiers;
    std::erase_if(tiers,
                  [](const TierTotals& tier) { return tier.self == 0 || tier.name.empty(); });
    if (tiers.empty()) return "";
    std::ranges::stable_sort(tiers, std::greater(), &TierTotals::self);
    std::vector<std::string> parts;
    parts.reserve(tiers.size());
    for (const TierTotals& tier : tiers) {
      parts.push_back(
          tier.self == function.self
              ? std::string(tier.name)
              : fmt::format("{} {}", tier.name, share_text(ratio(tier.self, function.self))));
    }
    return page_.dim(fmt::format("  [{}]", fmt::join(parts, ", ")));
  }

  std::string callers_of(uint32_t callee) const {
    const int64_t all = sampled_.functions()[callee].total.time;
    std::vector<CallTotals> calls;
    std::ranges::copy_if(sampled_.calls(), std::back_inserter(calls), [&](const CallTotals& call) {
      return call.callee == callee && ratio(call.total.time, all) >= kNotable;
    });
    std::ranges::stable_sort(calls, std::greater(),
                             [](const CallTotals& call) { return call.total.time; });
    std::string text;
    for (const CallTotals& call : std::span(calls).first(std::min(calls.size(), kMostCallers))) {
      text += fmt::format("{} {} ({})", text.empty() ? "  from" : ",",
                          label(short_name(sampled_.functions()[call.caller]), kCallerWidth),
                          share_text(ratio(call.total.time, all)));
    }
    return text.empty() ? text : "\n" + page_.dim(text);
  }

  Page& page_;
  const HotFunctions& sampled_;
};

}  // namespace

std::string samples_headline(const ProfileData& profile) {
  const HotFunctions& sampled = profile.functions;
  const std::string part =
      profile.scope ? fmt::format("{} of ", count_text(sampled.samples())) : "";
  return fmt::format("{}{}, for {} on {}", part,
                     quantity(sampled.samples() + profile.samples_outside, "sample(s)"),
                     time_text(sampled.time()),
                     quantity(profile.sampled_threads.size(), "thread(s)"));
}

void add_samples(Page& page, const ProfileData& profile, size_t rows) {
  if (profile.functions.samples() == 0) return;
  rows = std::min<size_t>(rows, UINT32_MAX / 6);
  Functions functions(page, profile.functions);
  functions.add_kinds();
  functions.add_by_self(2 * rows);
  functions.add_by_total(rows);
  if (const CodeSamples* hottest = code_to_show(profile)) {
    add_sampled_code(page, profile, *hottest, 6 * rows);
  }
}

}  // namespace jitprobe::trace::report
