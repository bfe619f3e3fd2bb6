#include <jitprobe/trace_processor.h>

#include <cinttypes>
#include <cstdio>

int main() {
  struct Rows : jitprobe::RowSink {
    void on_row(std::span<const jitprobe::SqlValue> row) override {
      std::printf("answer %" PRId64 "\n", std::get<int64_t>(row[0]));
    }
  } rows;
  return jitprobe::TraceProcessor().query("select 42 + count(*) from slice", rows).ok() ? 0 : 1;
}
