#include "trace/import/perfetto/annotations.h"

#include <fmt/core.h>

#include "trace/import/importer.h"
#include "trace/import/perfetto/fields.h"

namespace jitprobe::trace::perfetto {
namespace {

constexpr uint32_t kNameId = 1, kBool = 2, kUnsigned = 3, kSigned = 4, kDouble = 5, kText = 6,
                   kPointer = 7, kOldValue = 8, kJson = 9, kName = 10, kEntry = 11, kElement = 12,
                   kTextId = 17;
namespace old {
constexpr uint32_t kKey = 2, kEntry = 3, kElement = 4, kSigned = 5, kDouble = 6, kBool = 7,
                   kText = 8;
}
namespace location {
constexpr uint32_t kFile = 2, kFunction = 3, kLine = 4;
}

constexpr int kMaxDepth = 128;
constexpr size_t kMaxKeySize = 4096;

void check_limits(int depth, std::string_view key) {
  if (depth <= kMaxDepth && key.size() <= kMaxKeySize) return;
  throw Refusal(fmt::format("an argument is nested more than {} deep, or its name exceeds {} bytes",
                            kMaxDepth, kMaxKeySize));
}

}  // namespace

void Annotations::clear() {
  keys_.clear();
  arguments_.clear();
}

void Annotations::add(std::string_view annotation, const Sequence& sequence) {
  path_ = "debug";
  add_named(annotation, sequence, 1);
}

void Annotations::add_location(std::string_view location) {
  budget_.spend(location.size());
  const auto add = [&](const Argument& argument) {
    budget_.spend(sizeof argument);  // Two bytes of the location can make one.
    arguments_.push_back(argument);
  };
  for_each_field(location, [&](const Field& field) {
    switch (field.tag) {
      case location::kFile: add({"source.file_name", field.bytes}); break;
      case location::kFunction: add({"source.function_name", field.bytes}); break;
      case location::kLine: add({"source.line_number", field.integer()}); break;
      default: break;
    }
  });
}

void Annotations::put(decltype(Argument::value) value) {
  budget_.spend(path_.size());
  arguments_.push_back({keys_.emplace_back(path_), value});
}

void Annotations::add_named(std::string_view annotation, const Sequence& sequence, int depth) {
  const std::optional<Field> id = find_field(annotation, kNameId);
  path_.append(".").append(id ? sequence.find(Table::keys, id->number)
                              : bytes_of(annotation, kName));
  add_value(annotation, sequence, depth);
}

void Annotations::add_value(std::string_view annotation, const Sequence& sequence, int depth) {
  check_limits(depth, path_);
  const size_t own_size = path_.size();
  size_t elements = 0;
  for_each_field(annotation, [&](const Field& field) {
    switch (field.tag) {
      case kBool: put(field.number != 0); break;
      case kUnsigned:
      case kPointer: put(field.number); break;
      case kSigned: put(field.integer()); break;
      case kDouble: put(field.real()); break;
      case kText: put(field.bytes); break;
      case kTextId: put(sequence.find(Table::strings, field.number)); break;
      case kJson: field.bytes == "null" ? put(std::monostate()) : put(field.bytes); break;
      case kOldValue: add_old_value(field.bytes, depth); break;
      case kEntry: add_named(field.bytes, sequence, depth + 1); break;
      case kElement:
        path_ += fmt::format("[{}]", elements++);
        add_value(field.bytes, sequence, depth + 1);
        break;
      default: break;
    }
    path_.resize(own_size);
  });
}

void Annotations::add_old_value(std::string_view value, int depth) {
  check_limits(depth, path_);
  std::vector<std::string_view> keys;
  for_each_field(value, [&](const Field& field) {
    if (field.tag == old::kKey) keys.push_back(field.bytes);
  });
  const size_t own_size = path_.size();
  size_t children = 0;
  for_each_field(value, [&](const Field& field) {
    switch (field.tag) {
      case old::kSigned: put(field.integer()); break;
      case old::kDouble: put(field.real()); break;
      case old::kBool: put(field.number != 0); break;
      case old::kText: put(field.bytes); break;
      case old::kEntry:
      case old::kElement:
        path_ += children < keys.size() ? fmt::format(".{}", keys[children])
                                        : fmt::format("[{}]", children);
        ++children;
        add_old_value(field.bytes, depth + 1);
        break;
      default: break;
    }
    path_.resize(own_size);
  });
}

}  // namespace jitprobe::trace::perfetto
