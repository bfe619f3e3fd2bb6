#include "trace/import/json/splitter.h"

#include <fmt/core.h>

#include <algorithm>

#include "trace/import/importer.h"

namespace jitprobe::trace::json {
namespace {

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace

void Splitter::parse(std::string_view text) {
  if (!has_lines_) return split(text);
  while (!text.empty()) {
    // A writer that was killed has left half a line.
    if (at_line_start_ && text.front() == '{' && state_ == State::in_token) {
      depth_ = 0;
      in_string_ = after_backslash_ = false;
      end_token({});
    }
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    split(line);
    at_line_start_ = line.back() == '\n';
    text.remove_prefix(line.size());
  }
}

void Splitter::split(std::string_view text) {
  while (!text.empty()) {
    const size_t taken = state_ == State::in_token ? scan(text) : size_t{punctuate(text.front())};
    text.remove_prefix(taken);
    offset_ += taken;
  }
}

bool Splitter::starts_with_event(std::string_view text) {
  struct Nobody : Listener {
    void on_record(Section /*section*/, std::string_view /*text*/) override {}
  } nobody;
  Health uncounted;
  Splitter trial(nobody, uncounted);
  trial.parse(text);
  return trial.is_event_ && !trial.has_events_;
}

void Splitter::expect_lines() {
  has_lines_ = true;
  punctuate('[');
}

bool Splitter::punctuate(char next) {
  if (is_space(next) || next == ',') return true;
  switch (state_) {
    case State::start:
      has_events_ = next == '[';
      objects_ = has_events_ ? 0 : 1;
      state_ = has_events_ ? State::in_array : State::before_key;
      return true;
    case State::before_key:
      if (next == '"') return begin_token(Role::key);
      if (next != '}') {
        health_.skip("json_stray_bytes");
      } else if (--objects_ == 0) {
        state_ = State::done;
      }
      return true;
    case State::before_value: return next == ':' || open_value(next);
    case State::in_array:
      if (next == '}') {
        health_.skip("json_stray_bytes");
        return true;
      }
      if (next != ']') return begin_token(Role::event);
      state_ = objects_ == 0 ? State::done : State::before_key;
      return true;
    default: health_.skip("json_bytes_after_the_end"); return true;
  }
}

bool Splitter::open_value(char first) {
  const bool is_system = key_ == "\"systemTraceEvents\"" && objects_ == 1;
  const bool is_fuchsia = key_ == "\"events\"" && !is_other_system_;
  if (first == '[' && (key_ == "\"traceEvents\"" || is_fuchsia)) {
    section_ = is_fuchsia ? Section::fuchsia_events : Section::trace_events;
    has_events_ |= !is_fuchsia;
    state_ = State::in_array;
    return true;
  }
  if (is_system && first == '{') {
    ++objects_;
    has_events_ = true;
    is_other_system_ = false;
    state_ = State::before_key;
    return true;
  }
  if (is_system && first == '"') {
    begin_token(Role::system_text);
    has_events_ = in_string_ = true;
    return true;
  }
  if (first == '[' && (objects_ == 2 || is_system)) health_.skip("json_other_system_traces");
  if (first == '[' && key_ == "\"samples\"") health_.skip("json_sample_lists");
  return begin_token(key_ == "\"type\"" && first == '"' ? Role::type : Role::ignored);
}

bool Splitter::begin_token(Role role) {
  state_ = State::in_token;
  role_ = role;
  return false;
}

size_t Splitter::scan(std::string_view text) {
  const auto end_at = [&](size_t size) {
    end_token(text.substr(0, size));
    return size;
  };
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (after_backslash_) {
      after_backslash_ = false;
      if (c == 'n' && role_ == Role::system_text) return end_at(i + 1);
    } else if (in_string_) {
      while (i < text.size() && text[i] != '"' && text[i] != '\\') ++i;
      if (i == text.size()) break;
      after_backslash_ = text[i] == '\\';
      in_string_ = after_backslash_;
      if (in_string_ || depth_ > 0) continue;
      return role_ == Role::system_text ? end_at(i) + 1 : end_at(i + 1);
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      if (++depth_ > kMaxNesting) {
        throw Refusal(fmt::format("its JSON nests over {} deep at byte {}; flatten that value",
                                  kMaxNesting, offset_ + i));
      }
    } else if (c == '}' || c == ']') {
      if (depth_ == 0) return end_at(i);
      if (--depth_ == 0) return end_at(i + 1);
    } else if (depth_ == 0 && c == ',') {
      return end_at(i);
    }
  }
  keep(text);
  return text.size();
}

void Splitter::keep(std::string_view part) {
  if (role_ == Role::ignored) return;
  if (token_.size() + part.size() > kMaxRecordSize) {
    throw Refusal(fmt::format("its JSON has a record of over {} MiB at byte {}; shorten that one",
                              kMaxRecordSize >> 20, offset_ - token_.size()));
  }
  token_ += part;
}

void Splitter::end_token(std::string_view last_part) {
  keep(last_part);
  state_ = State::before_key;
  switch (role_) {
    case Role::key:
      key_ = token_;
      is_event_ |= key_ == "\"ph\"" || key_ == "\"args\"";
      state_ = State::before_value;
      break;
    case Role::type:
      is_other_system_ = token_ != "\"fuchsia\"";
      has_events_ |= !is_other_system_;
      break;
    case Role::event:
      listener_.on_record(section_, token_);
      state_ = State::in_array;
      break;
    case Role::system_text:
      if (!token_.empty()) listener_.on_record(Section::system_text, token_);
      if (in_string_) state_ = State::in_token;
      break;
    case Role::ignored: break;
  }
  token_.clear();
}

void Splitter::finish() {
  if (!has_events_) {
    throw Refusal(
        "it is JSON, but not a trace: it needs an array of events, alone or as \"traceEvents\", or "
        "\"type\": \"fuchsia\"");
  }
  // The format lets a bare array stay unclosed.
  health_.cut_off |= state_ != State::done && (state_ != State::in_array || objects_ > 0);
}

}  // namespace jitprobe::trace::json
