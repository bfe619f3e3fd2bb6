// Whether two hits are of one place, and which of their values differ.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/diff/addresses.h"
#include "trace/model/sink.h"

namespace jitprobe::trace::diff {

/// By their names, or else by their tags. Tags that differ always count.
bool are_one_place(const SiteDefinition& first, const SiteDefinition& second);

using FieldPair = std::pair<const Field*, const Field*>;

class Values {
 public:
  using Names = std::function<bool(const std::string&)>;

  explicit Values(Names is_ignored) : is_ignored_(std::move(is_ignored)) {}

  /// Usually none.
  std::vector<FieldPair> differences(const Hit& first, const Hit& second);

  const Addresses& addresses() const { return addresses_; }
  /// The names that only one of two hits had.
  const std::set<std::string>& unpaired() const { return unpaired_; }

 private:
  /// Sites of one shape share their fields.
  using Shapes = std::pair<const Field*, const Field*>;

  struct Pairing {
    std::vector<FieldPair> fields;
    bool has_one_layout = false;
  };

  Pairing pair_up(const Fields& first, const Fields& second);
  bool are_alike(FieldPair fields, const Hit& first, const Hit& second);
  bool are_alike(std::span<const std::byte> first, std::span<const std::byte> second);

  Names is_ignored_;
  Addresses addresses_;
  std::map<Shapes, Pairing> pairings_;
  std::set<std::string> unpaired_;
};

}  // namespace jitprobe::trace::diff
