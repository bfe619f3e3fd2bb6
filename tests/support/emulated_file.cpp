// Makes the trace file under QEMU 7.2, in place of mkostemp.
//
// With pages larger than 4 KiB, QEMU ends a mapping where its file ends at the time, so a trace
// could not grow into its windows. There it starts as a hole that covers the first three.
#include <unistd.h>

#include <cstdlib>

extern "C" int make_emulated_file(char* pattern, int flags) {
  const int fd = mkostemp(pattern, flags);
  if (fd >= 0 && getpagesize() > 4096 && ftruncate(fd, 96 << 20) != 0) std::abort();
  return fd;
}
