// The memory that it takes to convert a large rawtrace, whose tables come after its pages.
#include <fstream>

#include "bench/harness.h"
#include "bench/large_trace.h"
#include "bench/support.h"
#include "tests/openharmony/rawtrace_writer.h"

namespace jitprobe::bench {
namespace {

using namespace test::rawtrace;

constexpr uint32_t kCpus = 8;
constexpr uint64_t kPagesPerCpu = (uint64_t{1} << 30) / kPageSize / kCpus;

void write_rawtrace(const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << file_header() << segment(formats, linux_formats());
  for (uint32_t cpu = 0; cpu < kCpus; ++cpu) {
    const uint32_t tid = 100 + cpu;
    const std::string turn = linux_record(1000, sched_switch(0, tid, 0)) +
                             linux_record(1000, marker(tid, "B|100|work")) +
                             linux_record(1000, marker(tid, "E|100")) +
                             linux_record(1000, sched_switch(tid, 0, 1));
    std::string records;
    while (records.size() + turn.size() <= kPageSize - 16) records += turn;
    file << number(pages + cpu, 4) << number(kPagesPerCpu * kPageSize, 4);
    for (uint64_t page = 0; page < kPagesPerCpu; ++page)
      file << linux_page(page * 100'000, records);
  }
  file << segment(names, "100 main\n") << segment(page_format, page_format_of(8));
  file.close();
}

double memory_to_convert() {
  const ScratchFolder scratch;
  const std::filesystem::path input = scratch.path() / "large.sys";
  write_rawtrace(input);
  return cost_of_jitprobe({"convert", input, "--to", "systrace", "-o", scratch.path() / "out.txt"})
      .peak_megabytes;
}

const Rows kRows = {{.name = "convert/rawtrace/1GB/memory",
                     .at_most = 256,
                     .unit = "MB",
                     .samples = 1,
                     .measure = memory_to_convert}};

}  // namespace
}  // namespace jitprobe::bench
