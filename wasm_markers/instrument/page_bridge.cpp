// The C functions of the instrumenter's WebAssembly build. js/src/instrumenter/start.ts calls them.
#include <jitprobe/export.h>

#include <exception>
#include <string_view>

#include "wasm_markers/instrument/on_load.h"

namespace {

std::vector<uint8_t> buffer;

}  // namespace

extern "C" {

/// Keeps the bytes that it has, up to this size.
JITPROBE_API uint8_t* jitprobe_buffer(size_t size) {
  buffer.resize(size);
  return buffer.data();
}

JITPROBE_API size_t jitprobe_size() { return buffer.size(); }

/// The buffer holds a module, and then the options. It gets the result, or else the error.
JITPROBE_API bool jitprobe_instrument(size_t module_size) try {
  const jitprobe::wasm::Bytes all = buffer;
  const auto options = all.subspan(module_size);
  buffer =
      jitprobe::wasm::instrument_on_load(all.first(module_size), {options.begin(), options.end()});
  return true;
} catch (const std::exception& error) {
  const std::string_view message = error.what();
  buffer.assign(message.begin(), message.end());
  return false;
}
}
