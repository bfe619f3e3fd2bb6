#include "recorder/blocks/packing.h"

#include <gtest/gtest.h>

#include <bit>
#include <random>
#include <vector>

#include "recorder/blocks/block_reading.h"

namespace jitprobe::blocks {
namespace {

using Bytes = std::vector<std::byte>;

/// A few sites or many, with values and times that change by a few bits or by all.
Bytes random_records(std::mt19937_64& random) {
  const uint64_t sites = uint64_t{1} << (random() % 32);
  const uint64_t most_words = uint64_t{1} << (random() % 8);
  const auto some_bits = [&] { return random() >> (random() % 64) >> 1; };
  std::vector<uint64_t> words;
  uint64_t ticks = random();
  for (const size_t limit = random() % 8000; words.size() < limit;) {
    const auto site = static_cast<uint32_t>(random() % sites);
    const bool timed = site % 3 != 0;
    const auto count = static_cast<uint32_t>((random() % 50 == 0 ? random() : site) % most_words);
    words.push_back(std::bit_cast<uint64_t>(
        format::record_header(site, timed, format::record_size(timed, 8 * count))));
    if (timed) words.push_back(ticks += random() % 100 == 0 ? -some_bits() : some_bits());
    for (uint32_t i = 0; i < count; ++i) words.push_back(site - some_bits());
  }
  const auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

Bytes packed(const Bytes& records) {
  Bytes out(packed_bound(records.size()));
  const Packed result = pack(records, out.data());
  EXPECT_EQ(result.taken, records.size());
  out.resize(result.size);
  return out;
}

Bytes unpacked(Bytes bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + kUnpackingSlack);
  Bytes records(kMaxRecordBytes);
  records.resize(unpack(std::span(bytes).first(size), records));
  return records;
}

TEST(Packing, GivesBackTheSameRecords) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    const Bytes records = random_records(random);
    ASSERT_TRUE(unpacked(packed(records)) == records) << seed;
  }
}

TEST(Packing, GivesOnlyWholeRecordsOfDamagedBytes) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    Bytes bytes = packed(random_records(random));
    if (bytes.empty()) continue;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    const Bytes records = unpacked(bytes);
    Bytes again(packed_bound(records.size()));
    ASSERT_EQ(pack(records, again.data()).taken, records.size()) << seed;
  }
}

TEST(Packing, ACountingLoopTakesFourBytesAHit) {
  std::vector<uint64_t> words;
  for (uint64_t i = 0; i < 2000; ++i) {
    words.insert(words.end(),
                 {std::bit_cast<uint64_t>(format::record_header(5, true, 32)), 40 * i, i, 42});
  }
  const auto bytes = std::as_bytes(std::span(words));
  EXPECT_LE(packed({bytes.begin(), bytes.end()}).size(), (4 * 2000) + 16);
}

}  // namespace
}  // namespace jitprobe::blocks
