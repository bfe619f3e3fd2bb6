#include "cli/support/spool.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace jitprobe::cli {
namespace {

[[noreturn]] void fail() {
  throw Exception(fmt::format("can't use a temporary file: {}; set TMPDIR, or give -o a file",
                              std::strerror(errno)));
}

}  // namespace

Spool::Spool() {
  // Not /tmp, which is often memory.
  const char* folder = std::getenv("TMPDIR");
  std::string path = fmt::format("{}/jitprobe-XXXXXX", folder != nullptr ? folder : "/var/tmp");
  const int fd = mkstemp(path.data());
  if (fd < 0) fail();
  unlink(path.c_str());
  file_.reset(fdopen(fd, "w+"));
  if (!file_) fail();
}

void Spool::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void Spool::copy_to(Output& output) {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) fail();
  std::string piece(size_t{64} * 1024, '\0');
  while (std::feof(file_.get()) == 0) {
    const size_t size = std::fread(piece.data(), 1, piece.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail();
    output.write(std::string_view(piece).substr(0, size));
  }
}

}  // namespace jitprobe::cli
