// The public face of Processor, where exceptions become results.
#include <jitprobe/trace_processor.h>

#include <new>
#include <utility>

#include "trace/processor.h"

namespace jitprobe {
namespace {

/// Short enough to need no memory itself.
constexpr const char* kOutOfMemory = "no memory left";

Status status_of(const auto& state, const auto& work) try {
  if (!state) return {kOutOfMemory};
  try {
    work(state->processor);
    return {};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const trace::Refusal& refusal) {
    return {std::string("can't read the trace: ") + refusal.what()};
  } catch (const std::exception& error) {
    return {*error.what() != '\0' ? error.what() : "an exception without a message"};
  }
} catch (const std::bad_alloc&) {
  return {kOutOfMemory};
}

}  // namespace

struct TraceProcessor::State {
  trace::Processor processor;
  std::vector<std::string> warnings;
};

TraceProcessor::TraceProcessor() noexcept {
  try {
    state_ = std::make_unique<State>();
  } catch (const std::exception&) {
    state_ = nullptr;
  }
}

TraceProcessor::~TraceProcessor() = default;

Status TraceProcessor::parse(std::span<const std::byte> bytes) {
  return status_of(state_, [&](trace::Processor& processor) { processor.parse(bytes); });
}

Status TraceProcessor::notify_eof() {
  return status_of(state_, [&](trace::Processor& processor) {
    processor.notify_eof();
    state_->warnings = trace::warnings(processor.health());
  });
}

std::span<const std::string> TraceProcessor::warnings() const {
  return state_ ? state_->warnings : std::span<const std::string>();
}

Status TraceProcessor::query(std::string_view sql, RowSink& rows) {
  return status_of(state_, [&](trace::Processor& processor) { processor.query(sql, rows); });
}

Status TraceProcessor::compute_metric(std::span<const std::string> names, RowSink& rows) {
  return status_of(state_,
                   [&](trace::Processor& processor) { processor.compute_metric(names, rows); });
}

void TraceProcessor::set_progress_handler(std::function<bool()> handler) {
  if (state_) state_->processor.set_progress_handler(std::move(handler));
}

void TraceProcessor::cancel() {
  if (state_) state_->processor.cancel();
}

Status TraceProcessor::enable_metatrace() {
  return status_of(state_, [](trace::Processor& processor) { processor.enable_metatrace(); });
}

Status TraceProcessor::disable_and_read_metatrace(std::vector<std::byte>& trace) {
  return status_of(
      state_, [&](trace::Processor& processor) { trace = processor.disable_and_read_metatrace(); });
}

}  // namespace jitprobe
