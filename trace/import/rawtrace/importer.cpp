#include "trace/import/rawtrace/importer.h"

#include <queue>

#include "trace/import/rawtrace/event_decoder.h"
#include "trace/import/rawtrace/pages.h"

namespace jitprobe::trace::rawtrace {
namespace {

void read_events(const RandomAccess& file, ftrace::EventOutput& output) {
  const Container container = read_container(file, output.health());
  const Tables tables(container);
  EventDecoder decoder(tables, output.health());
  std::vector<CpuReader> readers = make_cpu_readers(container, tables.page, output.health());

  const auto later = [](const CpuReader* a, const CpuReader* b) {
    return std::pair(a->time(), a->cpu()) > std::pair(b->time(), b->cpu());
  };
  std::priority_queue<CpuReader*, std::vector<CpuReader*>, decltype(later)> waiting;
  for (CpuReader& reader : readers) {
    if (reader.next()) waiting.push(&reader);
  }
  while (!waiting.empty()) {
    CpuReader* reader = waiting.top();
    waiting.pop();
    output.add(decoder, reader->time(), reader->cpu(), reader->payload());
    if (reader->next()) waiting.push(reader);
  }
}

}  // namespace

bool recognizes(std::string_view start) { return start.starts_with(kMagic); }

std::unique_ptr<Importer> make_importer(Sink& sink, const Origin& origin) {
  return ftrace::make_two_pass_importer(sink, origin, read_events);
}

}  // namespace jitprobe::trace::rawtrace
