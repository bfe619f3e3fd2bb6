// jitprobe record
#include "cli/commands/record.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "cli/support/child.h"
#include "cli/support/filters.h"
#include "cli/support/messages.h"
#include "cli/support/places.h"
#include "cli/support/record_summary.h"
#include "cli/support/size.h"
#include "printer/escape.h"
#include "recorder/engines/announcing.h"
#include "recorder/places/watcher.h"
#include "recorder/recorder.h"
#include "recorder/samples/sampler.h"
#include "recorder/strays.h"
#include "recorder/switches/switch_recorder.h"
#include "runtime/environment.h"
#include "runtime/procfs.h"
#include "runtime/trace_memory.h"
#include "wasm_markers/v8/chromium/launch.h"
#include "wasm_markers/v8/node/watch.h"

namespace jitprobe::cli {
namespace {

namespace fs = std::filesystem;

uint64_t ring_bytes_of(const RecordOptions& options) {
  if (!options.ring) return 0;
  const uint64_t bytes = parse_size("--ring", *options.ring);
  if (bytes < format::kChunkSize) {
    throw UsageError(fmt::format("--ring takes at least 64K, and {} is only {}",
                                 escaped(*options.ring), trace::quantity(bytes, "byte(s)")));
  }
  return bytes;
}

uint32_t rate_of(const RecordOptions& options) {
  const uint64_t rate = options.sample ? parse_count("--sample", *options.sample) : 0;
  if (rate > sampling::kHighestRate) {
    throw UsageError(
        fmt::format("--sample takes at most {} samples a second", sampling::kHighestRate));
  }
  return static_cast<uint32_t>(rate);
}

using Sources = std::vector<std::unique_ptr<Source>>;

/// Those that follow the program's code, if any is asked for.
Sources start_following(const RecordOptions& options, std::optional<pid_t> pid,
                        const std::vector<std::string>& command) {
  Sources sources;
  if (!options.sample && options.places.empty()) return sources;
  std::vector<std::string> engines;
  if (!pid && !options.no_announcing) engines = engines::turn_on_announcing(command);
  try {
    // It reads the engines' files later, and so is the one to remove them.
    if (options.sample) {
      sources.push_back(sampling::make_sampler(
          {rate_of(options), pid, ring_bytes_of(options), std::exchange(engines, {})}));
    }
    if (!options.places.empty())
      sources.push_back(places::make_watcher({options.places, pid, engines}));
  } catch (const Exception& error) {
    throw Exception(fmt::format(
        "can't {}: {}", options.sample && sources.empty() ? "take samples" : "set breakpoints",
        error.what()));
  }
  return sources;
}

RecorderOptions recorder_options(const RecordOptions& options, const Sources& sources) {
  RecorderOptions chosen = {.ring_bytes = ring_bytes_of(options), .is_watched = true};
  for (const auto& source : sources) chosen.sources.push_back(source.get());
  return chosen;
}

Sought sought_by(const RecordOptions& options) {
  return {options.sample.has_value(), !options.places.empty(), options.has_wasm_functions};
}

/// Without patterns, also forgets those of an outer `record`.
void pass_on_patterns(const std::vector<std::string>& patterns) {
  std::string lines;
  for (const std::string& pattern : patterns) {
    if (pattern.empty() || pattern.find('\n') != std::string::npos) {
      throw UsageError("--only takes a pattern of one line, such as 'gc*'");
    }
    lines += pattern + '\n';
  }
  lines.empty() ? unsetenv(kOnlyVariable) : setenv(kOnlyVariable, lines.c_str(), 1);
}

void check_output(const fs::path& path) {
  if (path.empty() || path == "-") throw UsageError("-o takes the name of a file");
  const auto refuse = [&](std::string_view cause) {
    throw Exception(fmt::format("can't write {}: {}; choose another file with -o",
                                escaped(path.native()), cause));
  };
  if (access(fs::absolute(path).parent_path().c_str(), W_OK | X_OK) != 0) {
    refuse(std::strerror(errno));
  }
  if (access(path.c_str(), W_OK) != 0) {
    if (errno != ENOENT) refuse(std::strerror(errno));
  } else if (!fs::is_regular_file(path)) {
    refuse("it is not a regular file");
  } else if (TraceFile::has_recorder(path)) {
    refuse("another recording is writing it");
  }
}

/// The kernel can still refuse a program that looked fit to run. The earlier trace then returns.
void start_or_undo(Child& child, const fs::path& trace, bool replaced_one) {
  try {
    child.start();
  } catch (const Exception&) {
    std::error_code ignored;
    fs::remove(trace, ignored);
    if (replaced_one) fs::rename(trace.native() + ".old", trace, ignored);
    throw;
  }
}

std::unique_ptr<SwitchRecorder> try_to_record_switches() {
  try {
    return std::make_unique<SwitchRecorder>();
  } catch (const Exception& error) {
    say(fmt::format("warning: can't record context switches: {}. All else is recorded.",
                    error.what()));
    return nullptr;
  }
}

void survive_an_emptied_trace() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* /*context*/) {
    if (info->si_code > 0 && absorb_bus_error(info->si_addr)) return;
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  };
  sigaction(SIGBUS, &action, nullptr);
}

/// Says so once, as soon as the trace can't grow.
class GrowthWatch {
 public:
  explicit GrowthWatch(const Recorder& recorder) : recorder_(recorder) {}

  void operator()() {
    const auto problem = recorder_.growth_problem();
    if (!problem || std::exchange(has_told_, true)) return;
    say("warning: the trace can't grow: " + escaped(*problem) +
        ". The program runs on, and lost events are counted.");
  }

 private:
  const Recorder& recorder_;
  bool has_told_ = false;
};

int record_running(const RecordOptions& options, const std::string& pid_text) {
  if ((!options.sample && options.places.empty()) || options.sched || !options.only.empty() ||
      options.has_wasm_functions) {
    throw UsageError(
        "a running process can only be watched from outside: give --pid with --sample or --at, and "
        "without --sched, --only or --wasm-functions");
  }
  const auto pid =
      static_cast<pid_t>(std::min<uint64_t>(parse_count("--pid", pid_text), INT32_MAX));
  prepare_to_record(options);
  const std::vector<long> group = procfs::status_of(pid, "Tgid");
  if (group.empty()) throw Exception(fmt::format("there is no process {}", pid));
  if (group[0] != pid) throw Exception(fmt::format("{} is a thread; give --pid {}", pid, group[0]));
  survive_an_emptied_trace();
  hold_signals();
  const Sources sources = start_following(options, pid, {});
  Recorder recorder(options.output, recorder_options(options, sources));
  say(fmt::format("{} process {} until it ends, or until Ctrl-C",
                  options.sample ? "sampling" : "watching", pid));
  wait_for_process(pid, GrowthWatch(recorder));
  recorder.finish(format::Ending::closed, 0);
  show_summary(recorder.path(), options.output, {format::Ending::exited, 0}, sought_by(options));
  return 0;
}

int record_with_agents(const RecordOptions& options, const std::vector<std::string>& command) {
  if (command.empty()) throw UsageError("name the command to record, after --");
  if (options.sample && command[0].find_first_not_of("0123456789") == std::string::npos) {
    throw UsageError("the rate follows an equals sign: --sample=" + command[0]);
  }
  prepare_to_record(options);
  Child child(command);
  v8::NodeWatch node_watch(command);
  v8::add_chromium_agent_to_environment();
  v8::UnrecordedChromiumWatch chromium_watch;
  return record(options, child, [&](const v8::ReportLoss& report_loss) {
    node_watch.poll(report_loss);
    chromium_watch.poll(report_loss);
  });
}

}  // namespace

std::vector<Option> options_for(RecordOptions& options) {
  return {
      {"-o,--output", "FILE", "The trace (trace.jpt); an old one moves to FILE.old",
       &options.output},
      {"--ring", "SIZE", "Keep only the latest events: 64K, 16M, 2G", &options.ring},
      {"--sched", "", "Also record when each thread is on a CPU", &options.sched},
      {.names = "--sample",
       .help = "Also sample stacks and registers; --sample=HZ sets how often",
       .target = &options.sample,
       .implied = std::to_string(sampling::kDefaultRate)},
      {"--no-announcing", "", "With --sample or --at, do not ask engines for their code's names",
       &options.no_announcing},
      {"--only", "GLOB", "Record only the probes whose name matches; may be repeated",
       &options.only}};
}

void prepare_to_record(const RecordOptions& options) {
  ring_bytes_of(options);
  rate_of(options);
  pass_on_patterns(options.only);
  check_output(options.output);
}

int record(const RecordOptions& options, Child& child, const Watch& watch) {
  const bool replaces_one = fs::exists(options.output);
  survive_an_emptied_trace();
  Sources sources = start_following(options, std::nullopt, child.command());
  const auto switches = options.sched ? try_to_record_switches() : nullptr;
  RecorderOptions chosen = recorder_options(options, sources);
  if (switches) chosen.sources.push_back(switches.get());
  Recorder recorder(options.output, chosen);
  Strays strays(recorder.run());
  setenv(kTraceVariable, recorder.path().c_str(), 1);
  start_or_undo(child, recorder.path(), replaces_one);

  const auto report_loss = [&](std::string reason) { recorder.report_loss(std::move(reason)); };
  const auto look_for_loss = [&] {
    if (watch) watch(report_loss);
    std::ranges::for_each(strays.take_reports(), report_loss);
  };
  v8::NewProcessWatch new_processes;
  GrowthWatch look_at_growth(recorder);
  const ChildEnding ending = child.wait([&] {
    if (new_processes.has_news()) look_for_loss();
    look_at_growth();
  });

  // Whatever became of the trace, the exit status is the command's.
  try {
    look_for_loss();
    recorder.finish(ending.how, ending.code);
    if (switches) say("recorded " + trace::quantity(switches->switches(), "context switch(es)"));
    show_summary(recorder.path(), options.output, ending, sought_by(options));
  } catch (const std::exception& error) {
    say(error.what());
  }
  sources.clear();  // That removes the engines' files, and a signal may end us next.
  return end_as(ending);
}

Command record_command() {
  const auto options = std::make_shared<RecordOptions>();
  const auto command = std::make_shared<std::vector<std::string>>();
  const auto pid = std::make_shared<std::optional<std::string>>();
  std::vector<Option> all_options = options_for(*options);
  const auto places = std::make_shared<PlaceOptions>();
  places->add_to(all_options);
  all_options.push_back({"--pid", "PID", "Watch this running process, and no command", pid.get()});
  return {.name = "record",
          .summary = "Run a command, and record its probes, marks and samples",
          .usage =
              "[-o FILE] [--ring SIZE] [--sample[=HZ]] [--at PLACE [--capture ITEMS]]... "
              "[--wasm-functions GLOB]... [--counts-only] [--no-announcing] [--sched] "
              "[--only GLOB]... "
              "(-- COMMAND... | --pid PID)",
          .example =
              "jitprobe record --sample -- node app.js\n"
              "jitprobe record --at 'hash_block+0x4c' --capture rax,rdi -- node app.js\n"
              "jitprobe record -o crash.jpt --ring 16M -- ./my_jit input.txt",
          .options = std::move(all_options),
          .passed_on = command.get(),
          .run = [options, places, command, pid] {
            places->pass_on();
            options->places = places->places();
            options->has_wasm_functions = places->has_wasm_functions();
            if (*pid && !command->empty()) throw UsageError("give --pid or a command, not both");
            return *pid ? record_running(*options, **pid) : record_with_agents(*options, *command);
          }};
}

}  // namespace jitprobe::cli
