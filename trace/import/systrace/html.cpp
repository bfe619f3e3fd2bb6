// The report of Android's systrace.py: a viewer, and then a script element for each source of data.
// In older ones, the kernel's text was a string in a script.
#include <algorithm>
#include <string>

#include "trace/import/ftrace/text_reader.h"
#include "trace/import/systrace/parser.h"
#include "trace/import/timeline.h"

namespace jitprobe::trace::systrace {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct Frame {
  std::string_view opening;
  std::string_view closing;
};

constexpr Frame kElement = {R"(<script class="trace-data" type="application/text">)", "</script>"};
constexpr Frame kString = {R"(var linuxPerfData = "\)", R"(\n";)"};
constexpr std::string_view kKernelText = "# tracer";

class HtmlParser : public Importer {
 public:
  HtmlParser(Sink& sink, const Origin& origin) : timeline_(sink, Timeline::Order::any, origin) {
    timeline_.info().scheduling_rules = SchedulingRules::whole_machine;
  }

  void parse(std::span<const std::byte> bytes) override {
    pending_ += as_text(bytes);
    std::string_view rest = pending_;
    while (advance(rest)) {
    }
    pending_.erase(0, pending_.size() - rest.size());
  }

  Health finish() override {
    if (!has_kernel_text_) throw Refusal("it is an HTML report without the kernel's text");
    if (place_ == Place::kernel_text) {
      // What follows the last newline is no whole line.
      reader_.parse(std::string_view(pending_).substr(0, pending_.rfind('\n') + 1));
      timeline_.health().cut_off = true;
    } else {
      reader_.finish();
    }
    return timeline_.finish();
  }

 private:
  enum class Place : uint8_t { outside, opened, kernel_text };

  /// False if it needs more bytes.
  bool advance(std::string_view& rest) {
    if (place_ == Place::opened) return choose(rest);
    const bool is_inside = place_ == Place::kernel_text;
    if (!is_inside) {
      const size_t element = rest.find(kElement.opening);
      frame_ = rest.substr(0, element).find(kString.opening) != kNone ? &kString : &kElement;
    }
    const std::string_view tag = is_inside ? frame_->closing : frame_->opening;
    const size_t at = rest.find(tag);
    const size_t before = at != kNone ? at : rest.size() - std::min(rest.size(), tag.size());
    if (is_inside) reader_.parse(rest.substr(0, before));
    rest.remove_prefix(before);
    if (at == kNone) return false;
    rest.remove_prefix(tag.size());
    if (is_inside) reader_.parse("\n");
    place_ = is_inside ? Place::outside : Place::opened;
    return true;
  }

  bool choose(std::string_view& rest) {
    if (frame_ == &kString) {
      if (rest.empty()) return false;
      // The viewer's own code has those words too.
      const bool is_text = rest.front() == '\n' || rest.front() == '\r';
      place_ = is_text ? Place::kernel_text : Place::outside;
      has_kernel_text_ |= is_text;
      return true;
    }
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t\r\n")));
    if (rest.size() < kKernelText.size()) return false;
    place_ = rest.starts_with(kKernelText) ? Place::kernel_text : Place::outside;
    has_kernel_text_ |= place_ == Place::kernel_text;
    if (place_ == Place::outside) timeline_.health().skip("other_html_sections");
    return true;
  }

  Timeline timeline_;
  ftrace::TextReader reader_{timeline_};
  std::string pending_;
  const Frame* frame_ = &kElement;
  Place place_ = Place::outside;
  bool has_kernel_text_ = false;
};

}  // namespace

bool recognizes_html(std::string_view start) {
  constexpr size_t kMaxPreambleSize = 256;
  const auto has = [&](std::string_view text) { return start.find(text) != kNone; };
  return start.find("<html") < kMaxPreambleSize &&
         (has("Android System Trace") || has(kElement.opening) || has(kString.opening));
}

std::unique_ptr<Importer> make_html_parser(Sink& sink, const Origin& origin) {
  return std::make_unique<HtmlParser>(sink, origin);
}

}  // namespace jitprobe::trace::systrace
