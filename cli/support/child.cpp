#include "cli/support/child.h"

#include <fmt/core.h>
#include <jitprobe/exception.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "printer/escape.h"
#include "runtime/procfs.h"

namespace jitprobe::cli {
namespace {

constexpr timespec kPeriod = {.tv_nsec = 4'000'000};

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw Exception(fmt::format("can't run '{}': {}", escaped(name), cause));
}

/// The errno value that says why the file can't be executed, or 0.
int execution_error(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0 ? 0 : EACCES;
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (const int error = execution_error(name)) refuse(name, std::strerror(error));
    return name;
  }
  const char* variable = std::getenv("PATH");
  std::istringstream folders(std::string(variable != nullptr ? variable : "/bin:/usr/bin") + ":");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = (folder.empty() ? "." : folder) + "/" + name;
    if (execution_error(path) == 0) return path;
  }
  if (execution_error("./" + name) == 0) {
    refuse(name, "it is not in PATH; for the one in this folder, write ./" + escaped(name));
  }
  refuse(name, "there is no such program in PATH");
}

/// As much of the first line as the kernel looks at.
std::string first_line_of(const std::string& path) {
  std::string line(256, '\0');
  std::ifstream(path, std::ios::binary).get(line.data(), static_cast<std::streamsize>(line.size()));
  return line.substr(0, line.find('\0'));
}

void check_interpreter(const std::string& program) {
  std::string line = first_line_of(program);
  if (!line.starts_with("#!")) return;
  line.erase(0, line.find_first_not_of(" \t", 2));
  const std::string interpreter = line.substr(0, line.find_first_of(" \t"));
  if (interpreter.ends_with('\r')) refuse(program, "its lines end with CRLF; save it with LF");
  if (const int error = interpreter.empty() ? 0 : execution_error(interpreter)) {
    refuse(program, "its interpreter " + escaped(interpreter) + ": " + std::strerror(error));
  }
}

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

}  // namespace

Child::Child(std::vector<std::string> command)
    : command_(std::move(command)), program_(find_program(command_.at(0))) {
  check_interpreter(program_);
}

void Child::start() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the child's status would be lost.
  const sigset_t awaited = awaited_signals();
  sigset_t original;
  sigprocmask(SIG_BLOCK, &awaited, &original);
  int error = spawn(program_, original);
  if (error == ENOEXEC && !first_line_of(program_).starts_with("\177ELF")) {
    // A script without "#!" is the shell's.
    command_[0] = program_;
    command_.insert(command_.begin(), "sh");
    error = spawn("/bin/sh", original);
  }
  if (error != 0) refuse(program_, std::strerror(error));
  std::signal(SIGPIPE, SIG_IGN);  // A message that nobody reads must not end the recording.
}

int Child::spawn(const std::string& program, const sigset_t& mask) {
  std::vector<char*> argv(command_.size() + 1);
  std::ranges::transform(command_, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawn(&pid_, program.c_str(), nullptr, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  return error;
}

/// A terminal's keys signal the whole process group, and many programs take a second Ctrl-C as an
/// order to stop without cleaning up.
bool Child::has_got(const siginfo_t& signal) const {
  const bool from_keyboard = signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP;
  return from_keyboard && getpgid(pid_) == getpgrp();
}

ChildEnding Child::wait(const std::function<void()>& meanwhile) const {
  const sigset_t awaited = awaited_signals();
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    siginfo_t signal;
    if (sigtimedwait(&awaited, &signal, &kPeriod) < 0) {
      meanwhile();
    } else if (signal.si_signo != SIGCHLD && !has_got(signal)) {
      kill(pid_, signal.si_signo);
    }
  }
  if (WIFSIGNALED(status)) return {format::Ending::signalled, WTERMSIG(status)};
  return {format::Ending::exited, WEXITSTATUS(status)};
}

void hold_signals() {
  const sigset_t awaited = awaited_signals();
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void wait_for_process(pid_t pid, const std::function<void()>& meanwhile) {
  const sigset_t awaited = awaited_signals();
  while (!procfs::has_exited(pid) && sigtimedwait(&awaited, nullptr, &kPeriod) < 0) meanwhile();
}

int end_as(ChildEnding ending) {
  if (ending.how == format::Ending::exited) return ending.code;
  prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the child's.
  std::signal(ending.code, SIG_DFL);
  sigset_t signal;
  sigemptyset(&signal);
  sigaddset(&signal, ending.code);
  sigprocmask(SIG_UNBLOCK, &signal, nullptr);
  std::raise(ending.code);
  return 128 + ending.code;  // A container's first process can't be killed from within.
}

}  // namespace jitprobe::cli
