// jitprobe wasm markers
#include <jitprobe/wasm_markers.h>

#include <algorithm>
#include <memory>

#include "cli/command.h"
#include "cli/support/output.h"

namespace jitprobe::cli {
namespace {

struct MarkersOptions {
  std::vector<std::string> markers;
  std::string output;
};

std::vector<uint8_t> module_of(const std::vector<std::string>& arguments) {
  try {
    std::vector<Marker> markers(arguments.size());
    std::ranges::transform(arguments, markers.begin(), parse_marker);
    return make_marker_module(markers);
  } catch (const Exception& error) {
    throw UsageError(error.what());
  }
}

int write_markers(const MarkersOptions& options) {
  const std::vector<uint8_t> module = module_of(options.markers);
  OutputFile output(options.output);
  output.write({reinterpret_cast<const char*>(module.data()), module.size()});
  output.commit();
  return 0;
}

}  // namespace

Command wasm_markers_command() {
  const auto options = std::make_shared<MarkersOptions>();
  return {.name = "markers",
          .summary = "Make a module that exports an empty function for each mark",
          .usage = "[NAME=]ID... -o OUT.wasm",
          .example = "jitprobe wasm markers START_PARSE=1 STOP_PARSE=2 0x1001 -o markers.wasm",
          .options = {{"MARKER", "", "ID or NAME=ID; exported as f0, f1, ... and as NAME",
                       &options->markers},
                      {"-o,--output", "FILE", "The module", &options->output, true}},
          .run = [options] { return write_markers(*options); }};
}

}  // namespace jitprobe::cli
