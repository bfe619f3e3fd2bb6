#include "tests/fuzz/trace_check.h"

#include <sys/mman.h>
#include <unistd.h>

#include <optional>

#include "tests/fuzz/trace_uses.h"
#include "tests/fuzz/transcript.h"
#include "tests/support/memory_file.h"
#include "trace/io/read_file.h"

namespace jitprobe::fuzz {
namespace {

using trace::Health;
using trace::Sink;

struct Input {
  std::string_view bytes;
  MakeImporter make;

  Health read(Sink& sink, size_t piece_size = SIZE_MAX, const trace::Origin& origin = {}) const {
    const auto importer = make(sink, origin);
    for (size_t at = 0; at < bytes.size(); at += std::min(piece_size, bytes.size())) {
      // A copy, so that AddressSanitizer sees a view that outlives the call.
      const std::string_view piece = bytes.substr(at, piece_size);
      const std::vector<char> copy(piece.begin(), piece.end());
      importer->parse(std::as_bytes(std::span(copy)));
    }
    return importer->finish();
  }

  /// Nothing if it is refused.
  std::optional<std::string> transcript(size_t piece_size, const trace::Origin& origin = {}) const {
    Transcript transcript;
    try {
      read(transcript, piece_size, origin);
    } catch (const trace::Refusal& refusal) {
      require_safe_for_terminal(refusal.what());
      return std::nullopt;
    }
    return transcript.text;
  }
};

/// Our own format has a second reader, for a file that can seek.
void read_as_file(const Input& input) {
  static const int fd = memfd_create("trace", MFD_CLOEXEC);
  const auto size = static_cast<ssize_t>(input.bytes.size());
  require(pwrite(fd, input.bytes.data(), size, 0) == size && ftruncate(fd, size) == 0,
          "the file is written");
  Transcript transcript;
  try {
    trace::read_file(fmt::format("/proc/self/fd/{}", fd), transcript);
  } catch (const Exception& refusal) {
    require_safe_for_terminal(refusal.what());
  }
}

}  // namespace

bool check_trace(std::string_view bytes, MakeImporter make, Uses uses, size_t choice) {
  const Input input = {bytes, make};
  const test::MemoryFile file(bytes);
  const std::optional<std::string> whole = input.transcript(SIZE_MAX, {.file = &file});
  // Small pieces, but no more than some hundred.
  const std::optional<std::string> cut = input.transcript(2 + (choice % 7) + (bytes.size() / 512));
  if (whole != cut) {
    require(false, "pieces mean the same as the whole",
            whole.value_or("refused") + "\n--- in pieces:\n" + cut.value_or("refused"));
  }
  if (!whole) return false;
  const auto all = trace_uses();
  // A use costs more than the reading, so half of a fuzzer's inputs get none.
  const size_t chosen = choice % (2 * (all.size() + 1));
  for (size_t i = 0; i < all.size(); ++i) {
    if (uses == Uses::all || chosen == i) all[i]([&](Sink& sink) { return input.read(sink); });
  }
  if (uses == Uses::all || chosen == all.size()) read_as_file(input);
  return true;
}

}  // namespace jitprobe::fuzz
