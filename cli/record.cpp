// jitprobe record
#include "cli/record.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "cli/child.h"
#include "cli/messages.h"
#include "cli/record_summary.h"
#include "cli/size.h"
#include "printer/escape.h"
#include "runtime/switches/switch_recorder.h"
#include "runtime/trace_file.h"
#include "wasm_markers/v8/chromium_launch.h"
#include "wasm_markers/v8/node_watch.h"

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

std::unique_ptr<SwitchRecorder> try_to_record_switches(const fs::path& trace) {
  try {
    return std::make_unique<SwitchRecorder>(trace);
  } catch (const Exception& error) {
    say(fmt::format("warning: can't record context switches: {}. All else is recorded.",
                    error.what()));
    return nullptr;
  }
}

int record_with_agents(const RecordOptions& options, const std::vector<std::string>& command) {
  if (command.empty()) throw UsageError("name the command to record, after --");
  prepare_to_record(options);
  Child child(command);
  v8::NodeWatch node_watch(command);
  v8::add_chromium_agent_to_environment();
  v8::UnrecordedChromiumWatch chromium_watch;
  return record(options, child, [&] {
    node_watch.poll();
    chromium_watch.poll();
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

int record(const RecordOptions& options, Child& child, const std::function<void()>& watch) {
  const bool replaces_one = fs::exists(options.output);
  TraceFile file(options.output, {.ring_bytes = ring_bytes_of(options), .watched = true});
  setenv(kTraceVariable, file.path().c_str(), 1);
  const auto switches = options.sched ? try_to_record_switches(file.path()) : nullptr;
  start_or_undo(child, file.path(), replaces_one);
  if (switches) switches->start();

  bool told_of_problem = false;
  const ChildEnding ending = child.wait([&] {
    file.sample_clock();
    watch();
    if (const auto problem = file.growth_problem(); problem && !told_of_problem) {
      say("warning: the trace can't grow: " + escaped(*problem) +
          ". The program runs on, and lost events are counted.");
      told_of_problem = true;
    }
  });

  // Whatever became of the trace, the exit status is the command's.
  try {
    watch();
    if (switches) say("recorded " + trace::quantity(switches->finish(), "context switch(es)"));
    file.finish(ending.how, ending.code);
    show_summary(file.path(), options.output, ending);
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
