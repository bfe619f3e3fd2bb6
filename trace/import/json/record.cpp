#include "trace/import/json/record.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <string>
#include <vector>

#include "printer/escape.h"
#include "trace/import/importer.h"
#include "trace/import/json/numbers.h"

namespace jitprobe::trace::json {
namespace {

namespace ondemand = simdjson::ondemand;

/// Each argument repeats its parents' keys, so a small record could fill memory.
constexpr size_t kMaxKeyGrowth = 128;

bool starts_with_surrogate(std::string_view text, std::string_view second_digits) {
  return text.size() >= 6 && (text.starts_with("\\ud") || text.starts_with("\\uD")) &&
         second_digits.find(text[3]) != text.npos;
}

/// Mends the strings that programs write and JSON forbids: invalid UTF-8, half a surrogate pair,
/// control characters, and a backslash that escapes nothing.
std::string repaired(std::string_view text) {
  constexpr std::string_view kReplacement = "\\ufffd";
  std::string out;
  for (bool in_string = false; !text.empty();) {
    size_t size = utf8_character_size(text);
    if (size == 0) {
      out += kReplacement;
      size = 1;
    } else if (starts_with_surrogate(text, "89abAB") &&
               starts_with_surrogate(text.substr(6), "cdefCDEF")) {
      out += text.substr(0, size = 12);
    } else if (starts_with_surrogate(text, "89abcdefABCDEF")) {
      out += kReplacement;
      size = 6;
    } else if (text[0] == '\\') {
      size = text.find_first_of("\"\\/bfnrtu", 1) == 1 ? 2 : 1;
      out += size == 2 ? text.substr(0, 2) : "\\\\";
    } else if (in_string && static_cast<uint8_t>(text[0]) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    } else {
      in_string ^= text[0] == '"';
      out += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return out;
}

std::string_view token_of(ondemand::value& value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && static_cast<uint8_t>(token.back()) <= ' ') token.remove_suffix(1);
  return token;
}

decltype(Argument::value) scalar_of(std::string_view token) {
  if (const auto value = number<int64_t>(token)) return *value;
  if (const auto value = number<uint64_t>(token)) return *value;
  if (token == "true" || token == "false") return token == "true";
  if (token == "null") return {};
  if (const auto value = real(token)) return *value;  // also Python's NaN and Infinity
  return token;
}

/// Calls `read(key, value)` for each member, while that returns true.
bool read_members(ondemand::value& value, const auto& read) {
  ondemand::object object;
  if (value.get_object().get(object)) return false;
  for (auto member : object) {
    std::string_view key;
    if (member.unescaped_key().get(key) || !read(key, member.value_unsafe().value())) return false;
  }
  return true;
}

bool read_text(ondemand::value& value, std::string_view& text) {
  const std::string_view token = token_of(value);
  if (token.starts_with('"')) return !value.get_string().get(text);
  if (token != "null" && token != "{" && token != "[") text = token;
  return true;
}

bool read_side(ondemand::value& value, Record::Side& side) {
  return read_members(value, [&](std::string_view key, ondemand::value& inner) {
    if (key == "tid") return read_text(inner, side.tid);
    if (key == "state") return read_text(inner, side.state);
    return key != "prio" || read_text(inner, side.prio);
  });
}

}  // namespace

class RecordParser::State {
 public:
  const Record* parse(std::string_view text) {
    return read(text) || read(repaired(text)) ? &record_ : nullptr;
  }

 private:
  bool read(std::string_view text) {
    record_ = {};
    arguments_.clear();
    keys_.clear();
    key_ends_.clear();
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    ondemand::document document;
    ondemand::value root;
    if (parser_.iterate(padded_.data(), text.size(), padded_.size()).get(document) ||
        document.get_value().get(root) ||
        !read_members(root, [&](auto key, auto& value) { return read_field(key, value); })) {
      return false;
    }
    for (size_t i = 0, start = 0; i < arguments_.size(); start = key_ends_[i++]) {
      arguments_[i].key = std::string_view(keys_).substr(start, key_ends_[i] - start);
    }
    record_.arguments = arguments_;
    return true;
  }

  bool read_field(std::string_view key, ondemand::value& value) {
    static constexpr std::pair<std::string_view, std::string_view Record::*> kTexts[] = {
        {"ph", &Record::ph},           {"ts", &Record::ts},
        {"pid", &Record::pid},         {"tid", &Record::tid},
        {"name", &Record::name},       {"cat", &Record::cat},
        {"dur", &Record::dur},         {"id", &Record::id},
        {"scope", &Record::scope},     {"s", &Record::s},
        {"bp", &Record::bp},           {"bind_id", &Record::bind_id},
        {"flow_in", &Record::flow_in}, {"flow_out", &Record::flow_out},
        {"cpu", &Record::cpu},         {"sort_index", &Record::sort_index},
    };
    for (const auto& [name, field] : kTexts) {
      if (key.starts_with(name[0]) && key == name) return read_text(value, record_.*field);
    }
    if (key == "args") {
      path_ = key;
      return token_of(value) == "null" || flatten(value);
    }
    if (token_of(value) != "{") return true;
    if (key == "in" || key == "out")
      return read_side(value, key == "in" ? record_.in : record_.out);
    return key != "id2" || read_members(value, [&](std::string_view reach, ondemand::value& id) {
             return read_text(id, reach == "local" ? record_.local_id : record_.id);
           });
  }

  bool flatten(ondemand::value& value) {
    const size_t parent = path_.size();
    const std::string_view token = token_of(value);
    if (token == "{") {
      return read_members(value, [&](std::string_view key, ondemand::value& member) {
        path_.erase(parent).append(".").append(key);
        return flatten(member);
      });
    }
    if (token == "[") {
      ondemand::array array;
      if (value.get_array().get(array)) return false;
      for (size_t index = 0; auto each : array) {
        path_.erase(parent).append("[").append(std::to_string(index++)).append("]");
        ondemand::value element;
        if (each.get(element) || !flatten(element)) return false;
      }
      return true;
    }
    if (keys_.size() / kMaxKeyGrowth > padded_.size()) {
      throw Refusal(fmt::format(
          "the keys of an event's arguments are over {} times its size when flat; shorten them",
          kMaxKeyGrowth));
    }
    key_ends_.push_back(keys_.append(path_).size());
    if (!token.starts_with('"')) {
      arguments_.push_back({.value = scalar_of(token)});
      return true;
    }
    return read_text(value, arguments_.emplace_back().value.emplace<std::string_view>());
  }

  ondemand::parser parser_;
  std::string padded_;
  Record record_;
  std::vector<Argument> arguments_;
  std::string path_;
  std::string keys_;
  std::vector<size_t> key_ends_;
};

RecordParser::RecordParser() : state_(std::make_unique<State>()) {}
RecordParser::~RecordParser() = default;

const Record* RecordParser::parse(std::string_view text) { return state_->parse(text); }

std::optional<std::string_view> RecordParser::unescape(std::string_view text) {
  const Record* record = parse(fmt::format(R"({{"name":"{}"}})", text));
  return record != nullptr ? std::optional(record->name) : std::nullopt;
}

}  // namespace jitprobe::trace::json
