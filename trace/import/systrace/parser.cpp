#include "trace/import/systrace/parser.h"

#include <algorithm>

#include "trace/import/ftrace/line.h"
#include "trace/import/ftrace/text_reader.h"
#include "trace/import/text.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::systrace {
namespace {

class Parser : public Importer {
 public:
  /// Lines that are only copied need no sorting, and so no memory.
  Parser(Sink& sink, const Origin& origin)
      : timeline_(sink,
                  sink.takes_kernel_events() ? Timeline::Order::by_time : Timeline::Order::any,
                  origin) {
    timeline_.info().scheduling_rules = SchedulingRules::whole_machine;
  }

  void parse(std::span<const std::byte> bytes) override { reader_.parse(as_text(bytes)); }

  Health finish() override {
    reader_.finish();
    return timeline_.finish();
  }

 private:
  Timeline timeline_;
  ftrace::TextReader reader_{timeline_};
};

}  // namespace

bool recognizes(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw Refusal("it is UTF-16 text, as PowerShell's > writes; save it as UTF-8");
  }
  start = without_byte_order_mark(start);
  while (!start.empty()) {
    const std::string_view line = take_until(start, "\n");
    if (trim_left(line).starts_with("# tracer: ") || ftrace::parse_line(line)) {
      if (start.empty() && std::ranges::count(line, '\r') > 2) {
        throw Refusal("its lines end in CR alone; save it with LF or CRLF");
      }
      return true;
    }
    if (line.find('\0') != std::string_view::npos) break;
  }
  return false;
}

std::unique_ptr<Importer> make_parser(Sink& sink, const Origin& origin) {
  return std::make_unique<Parser>(sink, origin);
}

}  // namespace jitprobe::trace::systrace
