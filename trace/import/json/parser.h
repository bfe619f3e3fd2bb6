// Reads Chrome JSON and Fuchsia JSON.
#pragma once

#include <optional>
#include <string_view>

#include "trace/import/ftrace/text_reader.h"
#include "trace/import/importer.h"
#include "trace/import/json/chrome_events.h"
#include "trace/import/json/fuchsia_events.h"
#include "trace/import/json/splitter.h"

namespace jitprobe::trace::json {

bool recognizes(std::string_view start);

class Parser : public Importer, private Splitter::Listener {
 public:
  Parser(Sink& sink, const Origin& origin) : timeline_(sink, Timeline::Order::any, origin) {}

  void parse(std::span<const std::byte> bytes) override;
  Health finish() override;

 private:
  void on_record(Section section, std::string_view text) override;
  bool read(Section section, std::string_view text);

  Timeline timeline_;
  Splitter splitter_{*this, timeline_.health()};
  RecordParser records_;
  ChromeEvents chrome_{timeline_};
  FuchsiaEvents fuchsia_{timeline_};
  std::optional<ftrace::TextReader> system_text_;
  bool has_begun_ = false;
  bool has_sound_record_ = false;
};

}  // namespace jitprobe::trace::json
