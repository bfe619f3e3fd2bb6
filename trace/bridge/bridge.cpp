#include "trace/bridge/bridge.h"

#include <fmt/core.h>
#include <jitprobe/trace_processor.h>

#include <new>
#include <utility>

#include "printer/escape.h"
#include "trace/export/exporter.h"
#include "trace/import/importer.h"

namespace jitprobe::bridge {
namespace {

constexpr size_t kBatchSize = size_t{256} << 10;

ReplyCallback callback = nullptr;

bool reply(Reply kind, std::string_view bytes = {}) {
  return callback(kind, bytes.data(), bytes.size());
}

void check(const Status& status) {
  if (!status.ok()) reply(Reply::error, status.error);
}

void reply_warnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) reply(Reply::warning, warning);
}

class RowBatches : public RowSink {
 public:
  void on_table(std::string_view name, std::span<const std::string> columns) override {
    append(name);
    for (const std::string_view column : columns) append(column);
    flush(Reply::table);
  }

  void on_row(std::span<const SqlValue> row) override {
    for (const SqlValue& value : row) std::visit([this](auto held) { append(held); }, value);
    if (batch_.size() >= kBatchSize) flush(Reply::rows);
  }

  void on_table_end() override {
    if (!batch_.empty()) flush(Reply::rows);
  }

 private:
  void append(std::monostate /*null*/) { batch_ += static_cast<char>(Tag::null); }
  void append(int64_t value) { append(Tag::integer, value); }
  void append(double value) { append(Tag::real, value); }
  void append(std::string_view text) { append_sized(Tag::text, text); }
  void append(std::span<const std::byte> blob) { append_sized(Tag::blob, trace::as_text(blob)); }

  void append(Tag tag, auto number) {
    batch_ += static_cast<char>(tag);
    batch_ += trace::as_text(std::as_bytes(std::span(&number, 1)));
  }

  void append_sized(Tag tag, std::string_view bytes) {
    append(tag, static_cast<uint32_t>(bytes.size()));
    batch_ += bytes;
  }

  void flush(Reply kind) {
    if (!reply(kind, batch_)) throw Exception("the query was cancelled");
    batch_.clear();
  }

  std::string batch_;
};

std::unique_ptr<trace::Sink> exporter_of(std::string_view format) {
  const auto write = [](std::string_view bytes) { reply(Reply::output, bytes); };
  if (const auto known = trace::export_format_named(format))
    return trace::make_exporter(*known, write);
  if (format == "systrace") {
    return trace::make_systrace_exporter(
        write, [](std::string_view header) { reply(Reply::header, header); });
  }
  throw Exception(fmt::format(
      "the format must be perfetto, json, systrace, pprof or firefox, not '{}'", escaped(format)));
}

std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names;
  for (size_t end = 0; (end = text.find('\0')) != std::string_view::npos;) {
    names.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return names;
}

class Engine {
 public:
  Engine() {
    processor_.set_progress_handler([] { return reply(Reply::progress); });
  }

  void serve(Request request, std::span<const std::byte> bytes) {
    const std::string_view text = trace::as_text(bytes);
    RowBatches rows;
    switch (request) {
      case Request::parse: parse(bytes); break;
      case Request::notify_eof: notify_eof(); break;
      case Request::query: check(processor_.query(text, rows)); break;
      case Request::compute_metric: check(processor_.compute_metric(names_in(text), rows)); break;
      case Request::enable_metatrace: check(processor_.enable_metatrace()); break;
      case Request::read_metatrace: read_metatrace(); break;
      case Request::convert: start_conversion(text); break;
    }
  }

 private:
  void parse(std::span<const std::byte> bytes) {
    if (converter_) {
      converter_->parse(bytes);
    } else {
      check(processor_.parse(bytes));
    }
  }

  void notify_eof() {
    if (converter_) {
      reply_warnings(trace::warnings(std::exchange(converter_, nullptr)->finish()));
    } else {
      check(processor_.notify_eof());
      reply_warnings(processor_.warnings());
    }
  }

  void read_metatrace() {
    std::vector<std::byte> file;
    check(processor_.disable_and_read_metatrace(file));
    reply(Reply::output, trace::as_text(file));
  }

  void start_conversion(std::string_view format) {
    converter_ = nullptr;
    exporter_ = exporter_of(format);
    converter_ = trace::make_importer(*exporter_);
  }

  TraceProcessor processor_;
  std::unique_ptr<trace::Sink> exporter_;
  std::unique_ptr<trace::Importer> converter_;
};

Engine& engine() {
  static Engine only;
  return only;
}

std::vector<std::byte> request_bytes;

}  // namespace

void jitprobe_open(ReplyCallback reply) { callback = reply; }

void* jitprobe_request_buffer(size_t size) try {
  request_bytes.reserve(size + 1);  // so that an empty one has an address too
  request_bytes.resize(size);
  return request_bytes.data();
} catch (const std::exception&) {
  return nullptr;
}

void jitprobe_request(Request request) try {
  engine().serve(request, request_bytes);
} catch (const std::bad_alloc&) {
  reply(Reply::error, "no memory left");
} catch (const trace::Refusal& refusal) {
  reply(Reply::error, fmt::format("can't read the trace: {}", refusal.what()));
} catch (const std::exception& error) {
  reply(Reply::error, error.what());
}

}  // namespace jitprobe::bridge
