#include "trace/export/hit_arguments.h"

#include <algorithm>
#include <unordered_map>

#include "printer/values.h"
#include "probes/stored_values.h"

namespace jitprobe::trace {
namespace {

using Bytes = std::span<const std::byte>;
using Value = decltype(Argument::value);

Value number(ValueType type, Bytes bytes) {
  if (type == ValueType::f64) return load<double>(bytes);
  if (type == ValueType::f32) return double{load<float>(bytes)};
  if (type >= ValueType::u8) return load_unsigned(bytes);
  return load_signed(bytes);
}

/// What has no plainer form is printed into `text`.
Value value_of(const Field& field, Bytes values, std::string& text) {
  const Bytes bytes = values.subspan(field.offset, field.stored_size());
  if (is_one_float(field)) return double{load<float>(bytes)};
  switch (field.kind) {
    case FieldKind::integer: return load_signed(bytes);
    case FieldKind::real: return load<double>(bytes);
    case FieldKind::bits: return load_unsigned(bytes);
    case FieldKind::formatted: return formatted_text(field, values);
    case FieldKind::word: {
      const Bytes word = captured_memory(field, values).readable;
      if (word.size() == field.size) return number(field.type, word);
      break;
    }
    case FieldKind::c_string: {
      const Bytes memory = captured_memory(field, values).readable;
      const std::string_view string(reinterpret_cast<const char*>(memory.data()), memory.size());
      if (const size_t end = string.find('\0'); end != std::string_view::npos) {
        return string.substr(0, end);
      }
      break;
    }
    default: break;
  }
  text.clear();
  append_field(text, field, values);
  if (field.kind != FieldKind::vector && field.kind != FieldKind::lanes) return text;
  const size_t start = field.text.size() + 2;  // "xmm0:<1 2 3 4>"
  return std::string_view(text).substr(start, text.size() - start - 1);
}

}  // namespace

HitArguments::HitArguments(const SiteDefinition& site, std::string_view prefix, bool with_mark_id)
    : site_(site) {
  std::unordered_map<std::string, int> uses;
  const auto key_of = [&](std::string_view name) {
    std::string key = std::string(prefix).append(name.empty() ? "value" : name);
    if (const int use = ++uses[key]; use > 1) key += " #" + std::to_string(use);
    return key;
  };
  const auto add = [&](const Field* field, std::string_view name) {
    slots_.push_back({field, key_of(name), {}});
  };
  if (site.tag) tag_key_ = key_of("tag");
  const auto is_text = [](const Field& field) { return field.kind == FieldKind::text; };
  const bool is_table = std::ranges::any_of(site.fields, &Field::row);
  if (site.kind == ProbeKind::print || (!is_table && std::ranges::any_of(site.fields, is_text))) {
    add(nullptr, "text");
  }
  for (const Field& field : site.fields) {
    if (!is_text(field)) add(&field, field.text);
  }
  for (const Slot& slot : slots_) arguments_.push_back({slot.key, {}});
  if (with_mark_id) arguments_.push_back({"mark_id", uint64_t{site.mark_id}});
  if (site.tag) arguments_.push_back({tag_key_, *site.tag});
}

std::span<const Argument> HitArguments::of(Bytes values) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (slot.field != nullptr) {
      arguments_[i].value = value_of(*slot.field, values, slot.text);
    } else {
      slot.text.clear();
      append_items(slot.text, site_, values);
      arguments_[i].value = slot.text;
    }
  }
  return arguments_;
}

}  // namespace jitprobe::trace
