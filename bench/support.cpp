#include "bench/support.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "bench/harness.h"
#include "trace/io/read_file.h"

namespace jitprobe::bench {
namespace {

constexpr int kSkipStatus = 77;

std::string shell_quoted(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "' ";
}

struct Totals : trace::Sink {
  void on_count(const trace::Site& /*site*/, const trace::Process& /*in*/, uint64_t hits) override {
    counts += hits;
  }
  uint64_t counts = 0;
};

}  // namespace

ScratchFolder::ScratchFolder() {
  std::string name = BENCH_BUILD_DIR "/scratch.XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string installed(const char* variable) {
  const char* path = std::getenv(variable);
  if (path == nullptr) throw Skip(std::string("./dev bench could not set ") + variable);
  return path;
}

std::string output_of(const std::vector<std::string>& command) {
  std::string line;
  for (const std::string& word : command) line += shell_quoted(word);
  FILE* pipe = popen(line.c_str(), "r");
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), line);
  std::string output;
  for (int c = fgetc(pipe); c != EOF; c = fgetc(pipe)) output += static_cast<char>(c);
  const int status = pclose(pipe);
  if (status == 0) return output;

  const std::string reason = output.substr(0, output.find('\n'));
  if (WIFEXITED(status) && WEXITSTATUS(status) == kSkipStatus) throw Skip(reason);
  throw Exception(fmt::format("{}did not succeed. {}", line, reason));
}

std::string quiet_output_of(std::vector<std::string> command) {
  const ScratchFolder scratch;
  command.insert(command.begin(), {"sh", "-c", R"("$@" 2>"$0" || { s=$?; cat "$0" >&2; exit $s; })",
                                   scratch.path() / "stderr"});
  return output_of(command);
}

uint64_t total_of_events(const std::filesystem::path& trace) {
  Totals totals;
  const trace::Health health = trace::read_totals(trace, totals);
  const uint64_t dropped = health[trace::Stat::dropped_events];
  if (dropped != 0) throw Exception(fmt::format("{} events were dropped", dropped));
  return health.events + health[trace::Stat::overwritten_events];
}

void expect_events(const std::filesystem::path& trace, uint64_t count) {
  const uint64_t committed = total_of_events(trace);
  if (committed != count) {
    throw Exception(fmt::format("of {} events, {} were recorded", count, committed));
  }
}

uint64_t total_of_counts(const std::filesystem::path& trace) {
  Totals totals;
  trace::read_totals(trace, totals);
  return totals.counts;
}

double bytes_per_event(const std::filesystem::path& trace) {
  return static_cast<double>(file_size(trace)) / static_cast<double>(total_of_events(trace));
}

}  // namespace jitprobe::bench
