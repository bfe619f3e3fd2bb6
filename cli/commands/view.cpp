// jitprobe view
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <fstream>
#include <memory>

#include "cli/command.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "cli/support/view_server.h"
#include "printer/escape.h"
#include "runtime/installation.h"
#include "trace/import/importer.h"

namespace jitprobe::cli {
namespace {

namespace fs = std::filesystem;

struct ViewOptions {
  std::string trace;
  std::string port = "0";
  bool no_open = false;
};

int parse_port(const std::string& text) {
  uint16_t port = 0;
  const char* end = text.data() + text.size();
  if (const auto result = std::from_chars(text.data(), end, port);
      result.ec != std::errc() || result.ptr != end) {
    throw UsageError(fmt::format("--port takes a number up to 65535, not {}", escaped(text)));
  }
  return port;
}

void check_trace(const fs::path& trace) {
  const auto refuse = [&](std::string_view cause) {
    throw Exception(fmt::format("can't view {}: {}", escaped(trace.native()), cause));
  };
  if (access(trace.c_str(), R_OK) != 0) refuse(std::strerror(errno));
  if (!fs::is_regular_file(trace)) refuse("it is not a regular file");
  std::string start(trace::kStartSize, '\0');
  start.resize(
      std::ifstream(trace, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  if (!trace::is_known_format(start)) {
    refuse("it is not a trace in a known format: " + trace::known_formats());
  }
}

/// Every user can read a command line, so the browser is given a private page that leads to the
/// address, and not the address itself. The page is removed when we are ended.
void open_in_browser(const std::string& url) {
  static std::string page = fs::temp_directory_path() / "jitprobe-XXXXXX.html";
  const int fd = mkostemps(page.data(), std::strlen(".html"), O_CLOEXEC);
  if (fd < 0) return;
  dprintf(fd, "<!doctype html><meta http-equiv=refresh content='0;url=%s'>\n", url.c_str());
  close(fd);
  for (const int ending : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(ending, [](int) {
      unlink(page.c_str());
      _exit(0);
    });
  }
  std::string opener = "xdg-open";
  std::array<char*, 3> arguments = {opener.data(), page.data(), nullptr};
  if (posix_spawnp(nullptr, opener.c_str(), nullptr, nullptr, arguments.data(), environ) != 0) {
    say("there is no xdg-open here: open that address in a browser");
  }
}

int view(const ViewOptions& options) {
  const int port = parse_port(options.port);
  check_trace(options.trace);
  const fs::path viewer = installation_prefix() / "share/jitprobe/viewer";
  if (!fs::exists(viewer / "index.html")) {
    throw Exception("the viewer is not built: run ./dev build in jitprobe's checkout");
  }
  serve_viewer(viewer, options.trace, port, [&](const std::string& url) {
    Output output;
    output.write(url + '\n');
    output.flush();
    say("serving the viewer until Ctrl-C");
    if (!options.no_open) open_in_browser(url);
  });
  return 0;
}

}  // namespace

Command view_command() {
  const auto options = std::make_shared<ViewOptions>();
  return {.name = "view",
          .summary = "Open a trace in the viewer, in your browser",
          .usage = "TRACE [--port PORT] [--no-open]",
          .example = "jitprobe view trace.jpt\njitprobe view trace.jpt --no-open --port 8123",
          .options = {{"TRACE", "", "A trace file", &options->trace, true},
                      {"--port", "PORT", "Listen here, on 127.0.0.1; by default any free port",
                       &options->port},
                      {"--no-open", "", "Only print the address", &options->no_open}},
          .run = [options] { return view(*options); }};
}

}  // namespace jitprobe::cli
