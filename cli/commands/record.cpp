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
#include "cli/support/messages.h"
#include "cli/support/record_summary.h"
#include "cli/support/size.h"
#include "printer/escape.h"
#include "recorder/recorder.h"
#include "recorder/strays.h"
#include "recorder/switches/switch_recorder.h"
#include "runtime/environment.h"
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

int record_with_agents(const RecordOptions& options, const std::vector<std::string>& command) {
  if (command.empty()) throw UsageError("name the command to record, after --");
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
  return {{"-o,--output", "FILE", "The trace (trace.jpt); an old one moves to FILE.old",
           &options.output},
          {"--ring", "SIZE", "Keep only the latest events: 64K, 16M, 2G", &options.ring},
          {"--sched", "", "Also record when each thread is on a CPU", &options.sched},
          {"--only", "GLOB", "Record only the probes whose name matches; may be repeated",
           &options.only}};
}

void prepare_to_record(const RecordOptions& options) {
  ring_bytes_of(options);
  pass_on_patterns(options.only);
  check_output(options.output);
}

int record(const RecordOptions& options, Child& child, const Watch& watch) {
  const bool replaces_one = fs::exists(options.output);
  survive_an_emptied_trace();
  const auto switches = options.sched ? try_to_record_switches() : nullptr;
  RecorderOptions chosen = {.ring_bytes = ring_bytes_of(options), .is_watched = true};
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
  bool told_of_problem = false;
  const ChildEnding ending = child.wait([&] {
    if (new_processes.has_news()) look_for_loss();
    if (const auto problem = recorder.growth_problem(); problem && !told_of_problem) {
      say("warning: the trace can't grow: " + escaped(*problem) +
          ". The program runs on, and lost events are counted.");
      told_of_problem = true;
    }
  });

  // Whatever became of the trace, the exit status is the command's.
  try {
    look_for_loss();
    recorder.finish(ending.how, ending.code);
    if (switches) say("recorded " + trace::quantity(switches->switches(), "context switch(es)"));
    show_summary(recorder.path(), options.output, ending);
  } catch (const std::exception& error) {
    say(error.what());
  }
  return end_as(ending);
}

Command record_command() {
  const auto options = std::make_shared<RecordOptions>();
  const auto command = std::make_shared<std::vector<std::string>>();
  return {.name = "record",
          .summary = "Run a command, and record its probes and marks",
          .usage = "[-o FILE] [--ring SIZE] [--sched] [--only GLOB]... -- COMMAND...",
          .example =
              "jitprobe record -- node bench.js\n"
              "jitprobe record -o crash.jpt --ring 16M -- ./my_jit input.txt",
          .options = options_for(*options),
          .passed_on = command.get(),
          .run = [options, command] { return record_with_agents(*options, *command); }};
}

}  // namespace jitprobe::cli
