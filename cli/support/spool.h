// Bytes that wait in a file without a name, in TMPDIR, because others must be written before them.
#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

#include "cli/support/output.h"

namespace jitprobe::cli {

class Spool {
 public:
  Spool();

  void write(std::string_view bytes);
  void copy_to(Output& output);

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
};

}  // namespace jitprobe::cli
