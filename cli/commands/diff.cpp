// jitprobe diff
#include <algorithm>
#include <array>
#include <memory>

#include "cli/command.h"
#include "cli/support/event_filter.h"
#include "cli/support/filters.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "printer/escape.h"
#include "trace/diff/verdict.h"
#include "trace/model/labels.h"

namespace jitprobe::cli {
namespace {

struct Arguments {
  std::array<std::string, 2> paths;
  Selection selection;
  std::vector<std::string> ignored;
};

int compare(const Arguments& arguments) {
  for (const std::string& path : arguments.paths) {
    if (path == "-" || std::filesystem::is_fifo(path)) {
      throw Exception("a trace is read more than once, so save " + escaped(path) + " to a file");
    }
  }
  const auto wants_site = [&](const trace::Site& site) {
    return EventFilter(arguments.selection).wants_site(site, trace::slice_name_of(site.definition));
  };
  const auto is_ignored = [&](const std::string& name) {
    return std::ranges::any_of(arguments.ignored,
                               [&](const auto& each) { return matches(each, name); });
  };
  const trace::diff::Comparison comparison(arguments.paths[0], arguments.paths[1],
                                           {wants_site, is_ignored});
  const trace::diff::Verdict verdict = judge(comparison);
  Output output;
  output.write(verdict.text);
  output.flush();
  for (const auto& side : comparison.sides()) {
    for (const std::string& warning :
         warnings(comparison.parting() ? side.survey.health : side.events->health())) {
      say("warning: " + escaped(side.path.native()) + ": " + warning);
    }
  }
  return static_cast<int>(verdict.outcome);
}

/// As with diff(1), 1 means that they differ, and so no failure may end with that.
int diff(const Arguments& arguments) try {
  return compare(arguments);
} catch (const std::exception& error) {
  say(error.what());
  return static_cast<int>(trace::diff::Outcome::unknown);
}

}  // namespace

Command diff_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "diff",
          .summary = "Find the first event at which two runs part",
          .usage = "A B [--site GLOB]... [--ignore VALUE]...",
          .example = "jitprobe diff interpreter.jpt jit.jpt --site block --ignore flags",
          .options = {{"A", "", "A trace file", &arguments->paths.front(), true},
                      {"B", "", "Another", &arguments->paths.back(), true},
                      {"--site", "GLOB", "Compare only events with this name or mark id",
                       &arguments->selection.sites},
                      {"--ignore", "VALUE", "Leave out the values whose name matches",
                       &arguments->ignored}},
          .run = [arguments] { return diff(*arguments); }};
}

}  // namespace jitprobe::cli
