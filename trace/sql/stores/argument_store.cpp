#include "trace/sql/stores/argument_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>
#include <utility>

namespace jitprobe::trace::sql {
namespace {

// In the order of Argument's variant.
enum Type : uint8_t { null, boolean, signed_integer, unsigned_integer, real, text };
constexpr auto kTypeNames =
    std::to_array<std::string_view>({"null", "bool", "int", "uint", "real", "string"});
static_assert(kTypeNames.size() == std::variant_size_v<decltype(Argument::value)>);

template <typename T>
SqlValue only(const SqlValue& value) {
  return std::holds_alternative<T>(value) ? value : SqlValue();
}

}  // namespace

StoredArgument ArgumentStore::keep(const Argument& argument) {
  const auto bits_of = [&]<typename T>(T value) -> int64_t {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return texts_.intern(value);
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<int64_t>(value);
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<int64_t>(value);
    } else {
      return 0;
    }
  };
  return {texts_.intern(argument.key), static_cast<int64_t>(argument.value.index()),
          std::visit(bits_of, argument.value)};
}

int64_t ArgumentStore::add_set(std::span<StoredArgument> arguments) {
  if (arguments.empty()) return kNone;
  const auto set = static_cast<int64_t>(first_rows_.size());
  first_rows_.push_back(static_cast<int64_t>(sets_.size()));
  std::ranges::stable_sort(arguments, {}, &StoredArgument::key);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (i + 1 < arguments.size() && arguments[i + 1].key == arguments[i].key) continue;
    sets_.push_back(set);
    keys_.push_back(arguments[i].key);
    types_.push_back(arguments[i].type);
    bits_.push_back(arguments[i].bits);
  }
  return set;
}

size_t ArgumentStore::first_row_of(int64_t set) const {
  if (set <= 0) return 0;
  if (std::cmp_greater_equal(set, first_rows_.size())) return sets_.size();
  return static_cast<size_t>(first_rows_[set]);
}

SqlValue ArgumentStore::find(int64_t set, std::string_view key) const {
  const std::optional<int64_t> wanted = texts_.find(key);
  for (size_t row = first_row_of(set); row < sets_.size() && sets_[row] == set; ++row) {
    if (keys_[row] == wanted) return value_at(row);
  }
  return {};
}

SqlValue ArgumentStore::value_at(size_t row) const {
  switch (types_[row]) {
    case Type::null: return {};
    case Type::real: return std::bit_cast<double>(bits_[row]);
    case Type::text: return texts_[bits_[row]];
    default: return bits_[row];
  }
}

SqlValue ArgumentStore::display_value_at(size_t row) const {
  const int64_t bits = bits_[row];
  switch (types_[row]) {
    case Type::boolean: return bits != 0 ? "true" : "false";
    case Type::signed_integer: return last_text_ = std::to_string(bits);
    case Type::unsigned_integer: return last_text_ = std::to_string(static_cast<uint64_t>(bits));
    case Type::real: return last_text_ = fmt::format("{}", std::bit_cast<double>(bits));
    default: return value_at(row);
  }
}

SqlValue ArgumentStore::flat_key_at(size_t row) const {
  const std::string_view key = texts_[keys_[row]];
  last_text_.clear();
  for (size_t i = 0; i < key.size(); ++i) {
    const size_t end = key[i] == '[' ? key.find_first_not_of("0123456789", i + 1) : key.size();
    if (end < key.size() && end > i + 1 && key[end] == ']') {
      i = end;
    } else {
      last_text_ += key[i];
    }
  }
  return last_text_;
}

Table ArgumentStore::table() const {
  Column set = sorted("arg_set_id", stored(sets_));
  set.first_row = [this](int64_t id) { return first_row_of(id); };
  return {
      "args",
      size_of_table(sets_),
      {
          row_number("id"),
          set,
          computed("flat_key", "TEXT", [this](size_t row) { return flat_key_at(row); }),
          interned("key", texts_, stored(keys_)),
          computed("int_value", "INTEGER",
                   [this](size_t row) { return only<int64_t>(value_at(row)); }),
          computed("string_value", "TEXT",
                   [this](size_t row) { return only<std::string_view>(value_at(row)); }),
          computed("real_value", "REAL",
                   [this](size_t row) { return only<double>(value_at(row)); }),
          computed("value_type", "TEXT", [this](size_t row) { return kTypeNames[types_[row]]; }),
          computed("display_value", "TEXT", [this](size_t row) { return display_value_at(row); }),
      }};
}

}  // namespace jitprobe::trace::sql
