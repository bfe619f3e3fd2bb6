// A trace's samples, one at a time, with the symbols and the code that they bring.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "recorder/blocks/samples.h"
#include "trace/import/jpt/catalog.h"
#include "trace/import/jpt/shelf.h"

namespace jitprobe::trace::jpt {

class SampleQueue {
 public:
  SampleQueue(Sink& sink, Health& health, Catalog& catalog, Shelf& shelf)
      : sink_(sink), health_(health), catalog_(catalog), shelf_(shelf) {}

  /// In order.
  void add(Piece piece, uint16_t count) { blocks_.push_back({std::move(piece), count}); }

  /// Null if none has come.
  const blocks::StoredSample* next();
  /// Gives that one to the sink.
  void deliver(int64_t time);

 private:
  struct Block {
    Piece piece;
    uint32_t samples = 0;  ///< that are left
  };

  /// The sink is told of it, and of its code, only once a sample needs them.
  struct Known {
    blocks::StoredSymbol stored;
    Symbol* symbol = nullptr;
    std::string bytes;
    std::vector<SourceLine> lines;
  };

  void take(blocks::SampleEntry entry);
  Symbol& announce(Symbol symbol);
  Frame frame_of(blocks::StoredFrame stored, int64_t time, const Process* running_in);

  Sink& sink_;
  Health& health_;
  Catalog& catalog_;
  Shelf& shelf_;
  std::deque<Block> blocks_;
  Bytes content_;
  bool is_open_ = false;  ///< the first block
  blocks::SampleDecoder decoder_;
  const blocks::StoredSample* next_ = nullptr;
  std::unordered_map<uint32_t, Known> known_;
  std::unordered_map<const Code*, Symbol*> registered_;
  std::deque<Symbol> symbols_;
  std::vector<Frame> stack_;
};

}  // namespace jitprobe::trace::jpt
