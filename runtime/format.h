// The layout of a trace file. docs/trace-format.md says how the parts work together. All numbers
// are little-endian.
//
//   file    | FileHeader | block | block | ... | overflow: chunk | chunk | ... |
//   block   | BlockHeader | content | padding |             a multiple of 64 bytes
//   chunk   | ChunkHeader | content, up to `fill` | ... |   64 KiB, at a multiple of that
//   record  | RecordHeader | ticks, unless untimed | raw values |   a multiple of 8 bytes
//
// Vocabulary
//   site        one probe in generated code.
//   definition  what is said only once: a site's name and layout, or a piece of code. Its id is
//               unique within a process and the processes that it was forked from.
//   record      one hit of a site, a wait, or the start of a thread's turn.
//   chunk       what a program writes into. Those of the pool are used again and again.
//   block       what the recorder makes of a chunk. It is packed, and has checksums.
//   process     a number that the trace gives out. Pids are used again, and exec keeps them.
//   ticks       the clock's raw value. The header's samples relate it to CLOCK_MONOTONIC.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace jitprobe::format {

inline constexpr std::array<char, 8> kMagic = {'\x89', 'J', 'P', 'T', '\r', '\n', '\x1a', '\n'};
inline constexpr uint32_t kVersion = 2;

enum class Architecture : uint16_t {
  unknown = 0,  ///< the portable recorder can't tell
  x86_64 = 1,
  aarch64 = 2,
};

enum class Clock : uint16_t {
  counter = 1,         ///< the CPU's own
  monotonic = 2,       ///< ticks are nanoseconds of CLOCK_MONOTONIC
  fenced_counter = 3,  ///< read only once all earlier instructions are done
};

enum class Ending : uint32_t {
  unfinished = 0,  ///< still being recorded, or its recorder was killed
  exited = 1,      ///< `ending_code` is the exit status
  signalled = 2,   ///< `ending_code` is the signal
  closed = 3,      ///< a Session ended
};

struct ClockSample {
  uint64_t ticks;
  uint64_t monotonic_ns;
};

inline constexpr uint32_t kMaxClockSamples = 960;

/// What found no room. Every process adds to it.
struct Losses {
  uint64_t events;
  uint64_t definitions;
  uint64_t switches;
  uint64_t samples;
  uint64_t symbols;       ///< files of them, or entries in one, that were damaged or foreign
  uint32_t chunks;        ///< whose events or counts nobody could count
  uint32_t growth_error;  ///< the errno value that stopped the file from growing, or 0
};

inline constexpr uint32_t kOffers = 64;

/// How the recorder and the programs work together, of no use to a reader. See pool.h.
struct PoolState {
  std::array<uint64_t, kOffers> offers;
  uint32_t offered;
  uint32_t taken;
  uint32_t recorder;      ///< a robust futex: its thread's id, until that ends
  uint32_t recorder_pid;  ///< set only where there are no robust futexes
  uint32_t doorbell;      ///< the recorder sleeps on it
  uint32_t has_waiters;
  uint32_t has_questions;
  uint32_t is_watched;  ///< the recorder tells the user about `growth_error`
  uint32_t process_count;
  uint32_t backed_overflow;
  uint64_t retired_overflow;
  uint64_t pid_namespace;  ///< the recorder's
  uint32_t forks_begun;    ///< in a ring
  uint32_t forks_joined;   ///< of those, the children that have taken a chunk
};

struct FileHeader {
  std::array<char, 8> magic;
  uint32_t version;
  Architecture architecture;
  Clock clock;
  uint64_t run;  ///< random. It seeds the checksums, so no block passes for one of another trace
  uint64_t ring_bytes;         ///< 0 if all is kept
  int64_t realtime_offset_ns;  ///< CLOCK_REALTIME less CLOCK_MONOTONIC, at the start
  int64_t boottime_offset_ns;  ///< likewise CLOCK_BOOTTIME
  uint64_t clock_read_ps;      ///< what a look at the clock cost at the start; 0 if not measured

  uint64_t blocks_end;      ///< a shorter file was cut off
  uint64_t claimed_end;     ///< the recorder may have written so far. The overflow follows
  uint64_t first_moved;     ///< blocks from this `sequence` on stand anywhere in the file
  uint64_t epoch;           ///< definitions of any other are out of date
  uint64_t events_written;  ///< also those that a ring has overwritten since
  uint64_t switches_written;
  uint32_t ending_code;
  uint32_t is_outlived;  ///< some process could still record when the recorder ended
  uint64_t inode;        ///< tells a copy, which they do not add to
  uint64_t stack_samples_written;
  std::array<uint64_t, 6> reserved;

  uint64_t sample_count;
  /// Interpolate between them; outside, use the overall slope.
  std::array<ClockSample, kMaxClockSamples> samples;

  uint32_t checksum;  ///< of all above, once there is an ending
  Ending ending;

  Losses losses;
  uint64_t overflow_chunks;
  alignas(64) PoolState pool;
};

/// Where the first block starts.
inline constexpr uint32_t kHeaderSize = 16 << 10;
static_assert(sizeof(FileHeader) <= kHeaderSize);

enum class BlockKind : uint8_t {
  free = 1,         ///< its content means nothing
  pool = 2,         ///< the chunks that lie within its content
  definitions = 3,  ///< each is a 32-bit size and that many bytes (probes/definitions.h)
  events = 4,       ///< records in time order, of which the first is a ThreadRecord
  switches = 5,     ///< each a RecordHeader and a SwitchRecord, in time order
  horizon = 6,      ///< no event, switch or sample in a later block is older than `ticks`
  samples = 7,      ///< of stacks, in time order, with their code (recorder/blocks/samples.h)
};

inline constexpr uint32_t kBlockMagic = 0x6b62'8a4a;
inline constexpr uint32_t kMaxBlockContent = 256 << 10;  ///< but for free ones and the pool

struct BlockHeader {
  uint32_t magic;
  uint32_t header_checksum;  ///< of all that follows it here
  uint64_t size;             ///< of the content
  uint64_t sequence;         ///< from 1, in the order of writing; 0 for free ones and the pool
  uint64_t ticks;            ///< of the first record
  uint64_t before;           ///< how many of its kind were written before these; or the epoch
  uint64_t chunk;            ///< the serial of the chunk that it was made of, or 0
  uint32_t content_checksum;
  uint32_t process;
  uint16_t count;      ///< of its events, switches or samples
  uint16_t chunk_end;  ///< that chunk is in blocks up to here
  BlockKind kind;
  uint8_t is_packed;
  uint8_t continues;  ///< the definition that the last block began; or needs its symbols
  uint8_t reserved;
};
static_assert(sizeof(BlockHeader) == 64);

constexpr uint64_t round_up(uint64_t size, uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

/// With its header and padding.
constexpr uint64_t block_size(uint64_t content_size) {
  return sizeof(BlockHeader) + round_up(content_size, sizeof(BlockHeader));
}

inline constexpr uint32_t kChunkSize = 64 * 1024;

/// Chunk n is at n * kChunkSize in the file.
constexpr uint64_t first_overflow_chunk(uint64_t claimed_end) {
  return round_up(claimed_end, kChunkSize) / kChunkSize;
}

enum class ChunkKind : uint32_t { unused = 0, events = 1, definitions = 2, counters = 3 };

/// A name as the kernel keeps it, padded with NULs.
using TaskName = std::array<char, 16>;

constexpr std::string_view text_of(const TaskName& name) {
  const std::string_view padded(name.data(), name.size());
  return padded.substr(0, padded.find('\0'));
}

constexpr TaskName task_name(std::string_view text) {
  TaskName name{};
  text.copy(name.data(), name.size());
  return name;
}

struct ProcessIdentity {
  uint32_t process;   ///< from 1
  uint32_t parent;    ///< the process whose definitions this one has inherited by fork, or 0
  uint32_t first_id;  ///< definitions with a lower id are the parent's
  uint32_t pid;
  TaskName name;

  bool operator==(const ProcessIdentity&) const = default;
};

/// How the recorder can tell that a process has ended.
struct Presence {
  uint8_t has_our_pids;
  uint8_t holds_lock;  ///< on the file's byte at the process's number
};

struct ChunkHeader {
  uint64_t fill;  ///< see used_bytes and events_ever
  uint64_t opened;
  ChunkKind kind;  ///< stored last
  uint32_t number;
  ProcessIdentity identity;
  uint32_t first_counter;
  uint32_t ring_slot;  ///< in the overflow, the queue of full chunks; not about this chunk

  uint64_t serial;   ///< tells apart the uses of the pool's chunks; 0 in the overflow
  uint64_t drained;  ///< the `fill` up to which it is in blocks
  Presence presence;
  uint8_t continues;  ///< the definition that the process's last chunk began
  uint8_t reserved;
  uint32_t more_counters;  ///< the number of the process's next chunk with these counters
  uint32_t asking_thread;  ///< the recorder clears it once `thread_name` is that thread's
  TaskName thread_name;
  std::array<uint32_t, 5> more_reserved;
};
static_assert(sizeof(ChunkHeader) == 128);

/// The header is included. A chunk is never filled to its last byte.
constexpr uint32_t used_bytes(uint64_t fill) { return fill % kChunkSize; }
constexpr uint64_t events_ever(uint64_t fill) { return fill / kChunkSize; }
/// What committing an event adds to `fill`.
constexpr uint32_t fill_of_event(uint32_t record_size) { return kChunkSize + record_size; }

inline constexpr uint32_t kCountersPerChunk = (kChunkSize - sizeof(ChunkHeader)) / 8;

struct RecordHeader {
  uint32_t site;  ///< a definition's id, kThreadSite or kWaitSite
  uint16_t size;  ///< of the whole record
  uint16_t flags;
};

/// No ticks follow. The record takes those of the one before it.
inline constexpr uint16_t kUntimed = 1;
inline constexpr uint32_t kThreadSite = 0;
inline constexpr uint32_t kWaitSite = UINT32_MAX;

constexpr bool is_timed(RecordHeader header) { return (header.flags & kUntimed) == 0; }
constexpr bool is_event(RecordHeader header) {
  return header.site != kThreadSite && header.site != kWaitSite;
}

/// Names the thread of the records that follow.
struct ThreadRecord {
  RecordHeader header;
  uint64_t ticks;
  uint32_t tid;
  uint32_t reserved;
  TaskName name;
};
static_assert(sizeof(ThreadRecord) == 40);

/// The thread has waited for the recorder until now.
struct WaitRecord {
  RecordHeader header;
  uint64_t ticks;
  uint64_t since;
};

/// The same, but that the thread has run a callback or a formatter.
struct CallbackRecord {
  WaitRecord time;
  uint64_t overhead_ps;  ///< of getting there and back
};

enum class SwitchKind : uint32_t { in = 1, blocked = 2, preempted = 3, created = 4, exited = 5 };

/// A thread gets a CPU, leaves it, or is new. The ids are those of the recorder's pid namespace.
struct SwitchRecord {
  uint64_t monotonic_ns;
  uint32_t pid;
  uint32_t tid;
  uint32_t cpu;
  SwitchKind kind;
  TaskName name;
};
static_assert(sizeof(SwitchRecord) == 40);

/// Whose code a sample is in.
enum class CodeKind : uint8_t {
  engine = 0,  ///< all that is native, and what an engine generates whatever it runs
  generated = 1,
  probe = 2,
  unknown = 3,
};

inline constexpr uint32_t kMaxValueBytes = 65'000;

constexpr uint32_t values_offset(bool timed) { return sizeof(RecordHeader) + (timed ? 8 : 0); }

constexpr uint32_t record_size(bool timed, uint32_t value_bytes) {
  return values_offset(timed) + ((value_bytes + 7) / 8 * 8);
}

constexpr RecordHeader record_header(uint32_t site, bool timed, uint32_t size) {
  return {site, static_cast<uint16_t>(size), timed ? uint16_t{0} : kUntimed};
}

constexpr ThreadRecord thread_record(uint64_t ticks, uint32_t tid, const TaskName& name) {
  return {record_header(kThreadSite, true, sizeof(ThreadRecord)), ticks, tid, 0, name};
}

/// Whether a record with this header can stand in so many bytes.
constexpr bool is_sound(RecordHeader header, size_t room) {
  return header.size >= values_offset(is_timed(header)) && header.size <= room &&
         header.size % 8 == 0;
}

}  // namespace jitprobe::format
