// jitprobe print
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>

#include "cli/command.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "printer/escape.h"
#include "trace/export/hit_text.h"
#include "trace/io/read_file.h"

namespace jitprobe::cli {
namespace {

class Printer : public trace::Sink {
 public:
  void on_start(const trace::TraceInfo& info) override { text_ = trace::HitText(info.start_time); }

  void on_hits(std::span<const trace::Hit> hits) override {
    for (const trace::Hit& hit : hits) {
      text_.append(output_.buffer(), hit);
      output_.flush_if_full();
    }
  }

  void on_count(const trace::Site& site, const trace::Process& /*in*/, uint64_t hits) override {
    counts_[site.definition.name] += hits;
  }

  void on_end(const trace::Health& health) override {
    using Count = std::pair<std::string, uint64_t>;
    std::vector<Count> counts(counts_.begin(), counts_.end());
    std::ranges::stable_sort(counts, std::greater(), &Count::second);
    if (!counts.empty()) output_.write("counts:\n");
    for (const auto& [name, hits] : counts) {
      output_.write(fmt::format("{:14}  {}\n", hits, escaped(name)));
    }
    output_.flush();
    if (health.events == 0 && counts.empty()) say("the trace holds no events");
  }

 private:
  Output output_;
  trace::HitText text_;
  std::map<std::string, uint64_t> counts_;
};

int print(const std::string& path) {
  try {
    Printer printer;
    show_warnings(trace::read_file(path, printer));
  } catch (const ClosedPipe&) {
    // Whoever reads only the first lines must learn of loss too.
    if (path != "-" && std::filesystem::is_regular_file(path)) {
      trace::Sink nothing;
      show_warnings(trace::read_totals(path, nothing));
    }
  }
  return 0;
}

}  // namespace

Command print_command() {
  const auto path = std::make_shared<std::string>();
  return {.name = "print",
          .summary = "Print a trace's events in time order",
          .usage = "TRACE",
          .example = "jitprobe print trace.jpt | less",
          .options = {{"TRACE", "", "A trace file, or - for standard input", path.get(), true}},
          .run = [path] { return print(*path); }};
}

}  // namespace jitprobe::cli
