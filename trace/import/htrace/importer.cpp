#include "trace/import/htrace/importer.h"

#include <algorithm>
#include <tuple>

#include "trace/import/ftrace/two_pass_importer.h"
#include "trace/import/htrace/event_decoder.h"
#include "trace/import/htrace/fields.h"

namespace jitprobe::trace::htrace {
namespace {

/// The events of one batch, in time order.
class BatchReader {
 public:
  BatchReader(const RandomAccess& file, const Batch& batch) : batch_(batch) {
    ftrace::read_into(bytes_, file, batch.offset, batch.size);
    for_each_field(bytes_, [&](const Field& field) {
      if (field.tag != kEventTag || !field.whole) return;
      events_.push_back({field_of(field.bytes, kTimeTag).number, field.bytes});
    });
    std::ranges::stable_sort(events_, {}, &Event::time);
  }

  bool done() const { return next_ == events_.size(); }
  uint64_t time() const { return events_[next_].time; }
  auto order() const { return std::tuple(time(), batch_.cpu, batch_.offset); }

  void pass_event(EventDecoder& decoder, ftrace::EventOutput& output) {
    const Event& event = events_[next_++];
    output.add(decoder, event.time, batch_.cpu, event.message);
  }

 private:
  struct Event {
    uint64_t time;
    std::string_view message;
  };

  Batch batch_;
  std::string bytes_;
  std::vector<Event> events_;
  size_t next_ = 0;
};

void set_clocks(const Index& index, TraceInfo& info) {
  if (index.trace_clock == "boot") info.clock = Clock::boottime;
  if (index.trace_clock == "mono") info.clock = Clock::monotonic;
  info.realtime_offset = static_cast<int64_t>(index.clocks.realtime - index.clocks.monotonic);
  info.boottime_offset = static_cast<int64_t>(index.clocks.boottime - index.clocks.monotonic);
}

/// A batch is in memory only from its first event to its last.
void read_events(const RandomAccess& file, ftrace::EventOutput& output) {
  Index index = read_index(file, output.health());
  set_clocks(index, output.info());
  std::ranges::stable_sort(index.batches, {}, &Batch::first_time);
  EventDecoder decoder(index, output.health());

  std::vector<std::unique_ptr<BatchReader>> open;  // a heap
  const auto later = [](const auto& a, const auto& b) { return a->order() > b->order(); };
  for (auto batch = index.batches.begin(); batch != index.batches.end() || !open.empty();) {
    if (batch != index.batches.end() && (open.empty() || batch->first_time <= open[0]->time())) {
      open.push_back(std::make_unique<BatchReader>(file, *batch++));
    } else {
      std::ranges::pop_heap(open, later);
      open.back()->pass_event(decoder, output);
    }
    if (open.back()->done()) {
      open.pop_back();
    } else {
      std::ranges::push_heap(open, later);
    }
  }
}

}  // namespace

bool recognizes(std::string_view start) { return start.starts_with(kMagic); }

std::unique_ptr<Importer> make_importer(Sink& sink, const Origin& origin) {
  return ftrace::make_two_pass_importer(sink, origin, read_events);
}

}  // namespace jitprobe::trace::htrace
