#include "recorder/blocks/packing.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/format.h"

namespace jitprobe::blocks {
namespace {

using format::RecordHeader;

// The ways to name a record's model.
constexpr uint32_t kFollower = 0;   // the record behind the last one's model, as in a loop
                                    // 1 or 2: so many bytes say how many words back it is
constexpr uint32_t kOtherSite = 3;  // to 6: the one before, with 1 to 4 bytes of difference in site
constexpr uint32_t kNoModel = 7;    // the header follows

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kGroup = 8 * kWord;
constexpr size_t kPrefetchDistance = 1024;
constexpr size_t kKnownSites = 4096;

constexpr std::array<uint64_t, 16> kMasks = [] {
  std::array<uint64_t, 16> masks{};
  for (size_t length = 1; length < masks.size(); ++length) {
    masks[length] = masks[length - 1] << 8 | 0xff;
  }
  return masks;
}();

// Never written, so it takes no memory.
constinit std::array<std::byte, format::kChunkSize + kWord> zeros{};

uint64_t word_at(const std::byte* place) {
  uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

void set_word(std::byte* place, uint64_t word) { std::memcpy(place, &word, sizeof word); }

uint64_t zigzag(uint64_t difference) { return difference << 1 ^ -(difference >> 63); }
uint64_t unzigzag(uint64_t number) { return number >> 1 ^ -(number & 1); }

uint32_t put(std::byte*& out, uint64_t number) {
  const auto length = static_cast<uint32_t>(71 - std::countl_zero(number)) / 8;
  set_word(out, number);
  out += length;
  return length;
}

uint64_t get(const std::byte*& in, uint32_t length) {
  const uint64_t number = word_at(in) & kMasks[length];
  in += length;
  return number;
}

uint64_t with_site(uint64_t header, uint32_t site) { return header >> 32 << 32 | site; }

/// A bit for each of eight words.
[[gnu::always_inline]] inline uint32_t changed_words(const std::byte* record,
                                                     const std::byte* model) {
#ifdef __SSE2__
  const auto same = [&](size_t pair) {
    return _mm_cmpeq_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(record) + pair),
                           _mm_loadu_si128(reinterpret_cast<const __m128i*>(model) + pair));
  };
  const __m128i halves =
      _mm_packs_epi16(_mm_packs_epi32(same(0), same(1)), _mm_packs_epi32(same(2), same(3)));
  const __m128i words = _mm_cmpeq_epi16(halves, _mm_set1_epi8(-1));
  return ~_mm_movemask_epi8(_mm_packs_epi16(words, words)) & 0xff;
#else
  uint32_t changed = 0;
  for (size_t i = 0; i < kGroup / kWord; ++i) {
    changed |= uint32_t{word_at(record + (i * kWord)) != word_at(model + (i * kWord))} << i;
  }
  return changed;
#endif
}

/// Clears the lowest bit, and returns the offset of its word.
size_t take_word(uint32_t& bits) {
  return std::countr_zero(std::exchange(bits, bits & (bits - 1))) * kWord;
}

[[gnu::always_inline]] inline void put_values(std::byte*& out, const std::byte* record,
                                              const std::byte* model, size_t offset, size_t size) {
  const auto put_word = [&](size_t at) {
    return put(out, zigzag(word_at(record + at) - word_at(model + at)));
  };
  __builtin_prefetch(record + kPrefetchDistance);  // Another core has written it.
  for (; size - offset >= kGroup; offset += kGroup) {
    __builtin_prefetch(record + offset + kGroup + kPrefetchDistance);
    uint32_t changed = changed_words(record + offset, model + offset);
    *out++ = static_cast<std::byte>(changed);
    while (changed != 0) {
      std::byte* const lengths = out++;
      uint32_t both = put_word(offset + take_word(changed));
      if (changed != 0) both |= put_word(offset + take_word(changed)) << 4;
      *lengths = static_cast<std::byte>(both);
    }
  }
  for (; offset < size; offset += 2 * kWord) {
    std::byte* const lengths = out++;
    uint32_t both = put_word(offset);
    if (offset + kWord < size) both |= put_word(offset + kWord) << 4;
    *lengths = static_cast<std::byte>(both);
  }
}

/// Returns whether they all lay before `end`.
[[gnu::always_inline]] inline bool get_values(const std::byte*& in, const std::byte* end,
                                              std::byte* record, const std::byte* model,
                                              size_t offset, size_t size) {
  const auto get_word = [&](size_t at, uint32_t length) {
    set_word(record + at, word_at(model + at) + unzigzag(get(in, length)));
  };
  for (; size - offset >= kGroup; offset += kGroup) {
    if (in >= end) return false;
    std::memcpy(record + offset, model + offset, kGroup);
    for (auto changed = static_cast<uint32_t>(*in++); changed != 0;) {
      if (in >= end) return false;
      const auto both = static_cast<uint32_t>(*in++);
      get_word(offset + take_word(changed), both & 15);
      if (changed != 0) get_word(offset + take_word(changed), both >> 4);
    }
  }
  for (; offset < size; offset += 2 * kWord) {
    if (in >= end) return false;
    const auto both = static_cast<uint32_t>(*in++);
    get_word(offset, both & 15);
    if (offset + kWord < size) get_word(offset + kWord, both >> 4);
  }
  return in <= end;
}

[[gnu::always_inline]] inline Packed pack_all(std::span<const std::byte> records,
                                              std::byte* const start) {
  const std::byte* const first = records.data();
  const std::byte* const end = first + records.size();
  std::array<uint16_t, kKnownSites> latest{};  // in words from the first
  const std::byte* record = first;
  const std::byte* before = zeros.data();
  const std::byte* follower = nullptr;
  std::byte* out = start;
  uint64_t ticks = 0;

  while (static_cast<size_t>(end - record) >= kWord) {
    const uint64_t word = word_at(record);
    const auto header = std::bit_cast<RecordHeader>(word);
    if (!format::is_sound(header, end - record)) [[unlikely]] {
      break;
    }
    const size_t offset = format::values_offset(is_timed(header));
    uint16_t& known = latest[header.site % kKnownSites];
    const std::byte* model = first + (known * kWord);
    known = static_cast<uint16_t>((record - first) / kWord);

    std::byte* const lead = out++;
    uint32_t way = kNoModel;
    if (word_at(model) == word && model != record) [[likely]] {
      // Without values, any record of the site will do.
      if (offset == header.size && follower != record && word_at(follower) == word)
        model = follower;
      way = put(out, model == follower ? 0 : (record - model) / kWord);
      follower = model + header.size;
    } else if (with_site(word_at(before), header.site) == word) {
      const auto step = static_cast<int32_t>(header.site - static_cast<uint32_t>(word_at(before)));
      way = kOtherSite - 1 + put(out, static_cast<uint32_t>(zigzag(int64_t{step})));
      model = before;
      follower = record;
    } else {
      set_word(out, word);
      out += kWord;
      model = zeros.data();
      follower = record;
    }
    const uint64_t now = is_timed(header) ? word_at(record + kWord) : ticks;
    *lead = static_cast<std::byte>(way << 4 | put(out, now - ticks));
    ticks = now;

    put_values(out, record, model, offset, header.size);

    // A loop with one site needs no search.
    if (way == kFollower && follower == record && is_timed(header)) {
      const size_t size = header.size;
      for (const std::byte* const last = end - size;
           record + size <= last && word_at(record + size) == word;) {
        record += size;
        std::byte* const next_lead = out++;
        const uint64_t time = word_at(record + kWord);
        *next_lead = static_cast<std::byte>(put(out, time - std::exchange(ticks, time)));
        put_values(out, record, record - size, 2 * kWord, size);
      }
      follower = record;
      known = static_cast<uint16_t>((record - first) / kWord);
    }
    before = record;
    record += header.size;
  }
  return {static_cast<size_t>(record - first), static_cast<size_t>(out - start), ticks};
}

#ifdef __x86_64__
[[gnu::target("lzcnt,bmi2")]] Packed pack_with_lzcnt(std::span<const std::byte> records,
                                                     std::byte* out) {
  return pack_all(records, out);
}
#endif

}  // namespace

Packed pack(std::span<const std::byte> records, std::byte* out) {
#ifdef __x86_64__
  // Without it, counting the leading zeros is a third of the work.
  if (__builtin_cpu_supports("bmi2")) return pack_with_lzcnt(records, out);
#endif
  return pack_all(records, out);
}

size_t unpack(std::span<const std::byte> packed, std::span<std::byte> out) {
  const std::byte* in = packed.data();
  const std::byte* const end = in + packed.size();
  std::byte* const first = out.data();
  std::byte* record = first;
  const std::byte* before = zeros.data();
  const std::byte* follower = first;
  uint64_t ticks = 0;

  while (in < end) {
    const auto lead = static_cast<uint32_t>(*in++);
    const uint32_t way = lead >> 4;
    const std::byte* model = zeros.data();
    uint64_t word = 0;
    if (way < kOtherSite) [[likely]] {
      const uint64_t given = get(in, way) * kWord;
      const uint64_t back = way == kFollower ? record - follower : given;
      if (back - 1 >= static_cast<uint64_t>(record - first)) break;
      model = record - back;
      word = word_at(model);
      if (std::bit_cast<RecordHeader>(word).size > back) break;
      follower = model + std::bit_cast<RecordHeader>(word).size;
    } else if (way < kNoModel) {
      model = before;
      word = word_at(model);
      word = with_site(word, static_cast<uint32_t>(word + unzigzag(get(in, way + 1 - kOtherSite))));
      follower = record;
    } else {
      word = get(in, kWord);
      follower = record;
    }
    const auto header = std::bit_cast<RecordHeader>(word);
    if (!format::is_sound(header, out.size() - (record - first))) [[unlikely]] {
      break;
    }
    set_word(record, word);
    ticks += get(in, lead & 15);
    if (is_timed(header)) set_word(record + kWord, ticks);

    if (!get_values(in, end, record, model, format::values_offset(is_timed(header)), header.size))
      break;

    if (follower == record && way == kFollower && is_timed(header)) {
      const size_t size = header.size;
      for (const std::byte* const last = first + out.size() - size;
           in < end && *in < std::byte{16} && record + size <= last;) {
        record += size;
        const auto length = static_cast<uint32_t>(*in++);
        set_word(record, word);
        set_word(record + kWord, ticks += get(in, length));
        if (!get_values(in, end, record, record - size, 2 * kWord, size)) return record - first;
      }
      follower = record;
    }
    before = record;
    record += header.size;
  }
  return record - first;
}

}  // namespace jitprobe::blocks
