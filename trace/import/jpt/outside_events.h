// Holds what the kernel saw, context switches and samples, until the hits have caught up with them.
#pragma once

#include <cstdint>
#include <deque>
#include <span>

#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/samples.h"
#include "trace/import/jpt/shelf.h"

namespace jitprobe::trace::jpt {

class OutsideEvents {
 public:
  OutsideEvents(Sink& sink, Health& health, Catalog& catalog, Shelf& shelf)
      : sink_(sink),
        health_(health),
        catalog_(catalog),
        shelf_(shelf),
        samples_(sink, health, catalog, shelf) {}

  /// In order. Each `stride` bytes of the piece end with a SwitchRecord.
  void add_switches(Piece piece, size_t stride);
  void add_samples(Piece piece, uint16_t count);

  bool is_in_use() const { return in_use_; }

  /// Gives the sink these hits, and what came before and between them.
  void deliver(std::span<Hit> hits);
  void deliver_until(int64_t time);
  /// After an exec, what is one task to the kernel goes on as another thread of the trace.
  void hand_over(const Catalog::Succession& succession);

 private:
  bool has_switch();
  format::SwitchRecord next_switch() const;
  /// Of the next of each kind; INT64_MAX if there is none.
  int64_t switch_time();
  int64_t sample_time();
  void announce(const format::SwitchRecord& record);

  Sink& sink_;
  Health& health_;
  Catalog& catalog_;
  Shelf& shelf_;
  SampleQueue samples_;
  std::deque<Piece> pieces_;
  size_t stride_ = sizeof(format::SwitchRecord);
  Bytes current_;
  std::span<const std::byte> rest_;
  int64_t now_ = INT64_MIN;
  bool in_use_ = false;
};

}  // namespace jitprobe::trace::jpt
