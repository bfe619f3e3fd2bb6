// jitprobe report
#include "trace/report/report.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "cli/command.h"
#include "cli/support/filters.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"
#include "printer/escape.h"
#include "probes/code_names.h"
#include "trace/analysis/folded_stacks.h"

namespace jitprobe::cli {
namespace {

struct Arguments {
  std::string path;
  std::string top = "5";
  std::optional<std::string> code;
  std::optional<std::string> within;
  bool folded = false;
};

/// Keeps its text until the progress line is gone.
class Reporter : public trace::Profile {
 public:
  explicit Reporter(const Arguments& arguments)
      : arguments_(arguments),
        options_{.rows = parse_count("--top", arguments.top),
                 .colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr} {
    if (arguments.folded) keep_stacks_of_samples();
    if (!arguments.within) return;
    take_only_samples_within(
        [&](std::string_view name) { return matches(*arguments.within, std::string(name)); });
  }

  void on_end(const trace::Health& health) override {
    Profile::on_end(health);
    if (arguments_.within && health.samples == 0) {
      throw Exception(
          "--within chooses among samples, and the trace has none; record with --sample");
    }
    if (arguments_.within && !data().scope->has_seen_any()) {
      throw Exception(fmt::format("no slice or region is named '{}'", escaped(*arguments_.within)));
    }
    if (arguments_.folded) {
      fold();
    } else if (arguments_.code) {
      list(*arguments_.code);
    } else {
      output_.buffer() = trace::report::summary(data(), health, options_);
    }
  }

  void finish() {
    for (const std::string& note : notes_) say(note);
    output_.flush();
  }

 private:
  void fold() {
    // Deep stacks make far more text than the profile takes room.
    const trace::Folding folding =
        trace::fold_stacks(data(), [&](std::string_view line) { output_.write(line); });
    notes_ = trace::report::caveats(data());
    if (const uint64_t cut = data().slices.cut_stacks();
        cut > 0 && folding == trace::Folding::slices) {
      notes_.push_back("the stacks of " + trace::quantity(cut, "slice(s)") + " were cut short");
    }
    if (folding == trace::Folding::transitions) {
      notes_.emplace_back("the trace has no slices, so these are the times from probe to probe");
    } else if (folding == trace::Folding::hits) {
      notes_.emplace_back("the trace has no slices and no times, so these are hits");
    }
  }

  void list(const std::string& pattern) {
    // A sampled function's name goes on with its parameters, or its place and tier.
    const auto is_start_of = [&](const std::string& name) {
      return matches(pattern, name) ||
             (name.starts_with(pattern) && !pattern.empty() &&
              std::string_view(" (").find(name[pattern.size()]) != std::string_view::npos);
    };
    const auto is_named = [&](const trace::Code& code) {
      if (!code.sites.empty()) return matches(pattern, code.name);
      return is_start_of(code.name) || is_start_of(without_folders(code.name)) ||
             is_start_of(without_types(code.name));
    };
    output_.buffer() = trace::report::listings(data(), is_named, options_);
    if (!output_.buffer().empty()) return;
    throw Exception(data().codes.empty()
                        ? "the trace holds no code; `finalize`, `register_code` or `record "
                          "--sample` puts it there"
                        : fmt::format("no code is named '{}'; the first is '{}', and '*' lists all",
                                      escaped(pattern), escaped(data().codes[0]->name)));
  }

  const Arguments& arguments_;
  trace::report::Options options_;
  Output output_;
  std::vector<std::string> notes_;
};

int report(const Arguments& arguments) {
  if (arguments.folded && arguments.code) throw UsageError("give --folded or --code, not both");
  Reporter reporter(arguments);
  const trace::Health health = read_with_progress(arguments.path, reporter);
  // The summary states them itself, which is enough if someone is looking at it.
  if (arguments.folded || arguments.code || isatty(STDOUT_FILENO) == 0) show_warnings(health);
  reporter.finish();
  return 0;
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "report",
      .summary = "Show where the time goes, the hot paths and typical values",
      .usage = "TRACE [--top N] [--within GLOB] [--code GLOB | --folded]",
      .example = "jitprobe report trace.jpt\njitprobe report trace.jpt --folded > stacks.txt",
      .options = {{"TRACE", "", "A trace file, or - for standard input", &arguments->path, true},
                  {"--top", "N", "The rows of each table; 5 by default", &arguments->top},
                  {"--within", "GLOB", "Only the samples inside slices or regions of this name",
                   &arguments->within},
                  {"--code", "GLOB", "List all of the code with this name", &arguments->code},
                  {"--folded", "", "Write stacks for a flame graph", &arguments->folded}},
      .run = [arguments] { return report(*arguments); }};
}

}  // namespace jitprobe::cli
