#include "tests/announce/announced.h"

#include <sstream>

namespace jitprobe::test {

Announced::~Announced() {
  for (const int each : pids_) remove(map_of(each));
}

CommandResult Announced::run(const std::string& tools, const Words& command, const Words& more) {
  Words words = {"env", "JITPROBE_ANNOUNCE=" + tools, "TMPDIR=" + dir.path().native(),
                 "HOME=" + dir.path().native(), "DEBUGINFOD_URLS="};
  words.insert(words.end(), command.begin(), command.end());
  words.insert(words.end(), more.begin(), more.end());
  CommandResult result = run_command(words, dir.path());

  std::istringstream lines(result.out);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    std::string kind;
    Code code;
    if (!(fields >> kind >> code.pid) || (kind != "process" && kind != "code")) continue;
    pids_.insert(code.pid);
    if (fields >> std::hex >> code.address >> code.size) {
      made.push_back(code);
    } else {
      pid = code.pid;
    }
  }
  return result;
}

void Announced::take_steps(const std::string& tools, const Words& steps) {
  const CommandResult result = run(tools, {ANNOUNCED_PROGRAM}, steps);
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_EQ(result.err, "");
}

std::string Announced::run_sample(const std::string& name) {
  if (!exists(dir / "my_jit")) create_symlink(ANNOUNCED_PROGRAM, dir / "my_jit");
  const CommandResult result = run("", {"sh", "-e", SAMPLES "/" + name});
  EXPECT_EQ(result.status, 0) << result.err;
  return result.out;
}

std::filesystem::path Announced::map_of(int pid) {
  return "/tmp/perf-" + std::to_string(pid) + ".map";
}

}  // namespace jitprobe::test
