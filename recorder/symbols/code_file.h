// The files in which engines name their code. Each is read while it grows, and none is trusted.
#pragma once

#include <jitprobe/description.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/symbols/routine.h"
#include "runtime/descriptor.h"

namespace jitprobe::symbols {

struct CodeNews {
  std::vector<Announcement> announcements;
  uint64_t damaged = 0;  ///< entries, or whole files
};

/// Fewer bytes where the file ends.
std::string read_at(int fd, uint64_t offset, size_t size);

class CodeFile {
 public:
  /// Takes the descriptor.
  explicit CodeFile(int fd) : file_(fd) {}
  virtual ~CodeFile() = default;

  /// Adds the entries that are whole by now. One without a time gets `since`.
  virtual void read(uint64_t since, CodeNews& news) = 0;

  int fd() const { return file_.get(); }

 private:
  Descriptor file_;
};

/// /tmp/perf-PID.map: a line of "START SIZE NAME" for each piece of code.
class PerfMap : public CodeFile {
 public:
  using CodeFile::CodeFile;
  void read(uint64_t since, CodeNews& news) override;

 private:
  uint64_t offset_ = 0;
  std::string tail_;  ///< the bytes before that
  bool is_hopeless_ = false;
};

/// jit-PID.dump, as in the kernel's tools/perf/Documentation/jitdump-specification.txt.
class Jitdump : public CodeFile, public std::enable_shared_from_this<Jitdump> {
 public:
  using CodeFile::CodeFile;
  void read(uint64_t since, CodeNews& news) override;

  /// Of a routine that this file has announced.
  std::vector<SourceLine> lines_of(const Routine& routine) const;

 private:
  bool read_header(CodeNews& news);
  bool read_record(uint64_t since, uint64_t file_size, CodeNews& news);

  uint64_t offset_ = 0;
  uint64_t lines_at_ = 0;  ///< of the record that is for the next code
  bool has_our_clock_ = true;
  bool is_hopeless_ = false;
};

/// See runtime/code_log.h.
class CodeLog : public CodeFile {
 public:
  /// Makes the file, and names it in this variable of the environment.
  explicit CodeLog(const char* variable);
  void read(uint64_t since, CodeNews& news) override;

 private:
  uint64_t offset_ = 0;
};

}  // namespace jitprobe::symbols
