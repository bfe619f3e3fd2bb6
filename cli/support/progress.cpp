#include "cli/support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "cli/support/size.h"
#include "trace/io/read_files.h"

namespace jitprobe::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string activity)
    : activity_(std::move(activity)),
      next_(steady_clock::now() + 1s),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (shown_) std::fputs(kEraseLine, stderr);
}

bool Progress::is_due() const { return on_terminal_ && steady_clock::now() >= next_; }

void Progress::update(uint64_t done, std::optional<uint64_t> total) {
  if (!is_due()) return;
  show(total > 0U
           ? fmt::format("{}% of {}", std::min(done, *total) * 100 / *total, size_text(*total))
           : size_text(done));
}

void Progress::tick() {
  if (is_due()) show(fmt::format("for {} s", (steady_clock::now() - start_) / 1s));
}

void Progress::show(const std::string& amount) {
  next_ = steady_clock::now() + 100ms;
  shown_ = true;
  std::fputs(fmt::format("{}jitprobe: {} {}", kEraseLine, activity_, amount).c_str(), stderr);
}

trace::Health read_with_progress(const std::filesystem::path& path, trace::Sink& sink) {
  return read_with_progress(std::span(&path.native(), 1), sink);
}

trace::Health read_with_progress(std::span<const std::string> paths, trace::Sink& sink) {
  Progress progress("reading");
  return trace::read_files(paths, sink, [&](uint64_t done, std::optional<uint64_t> total) {
    progress.update(done, total);
  });
}

}  // namespace jitprobe::cli
