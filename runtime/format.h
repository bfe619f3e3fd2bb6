// The trace file. It is also the buffer: threads write into a shared mapping of it, so what they
// have committed outlives any crash. All numbers are little-endian.
//
//   file    | header | chunk 0 | chunk 1 | chunk 2 | ...          each 64 KiB
//   chunk   | ChunkHeader | content, up to the size in `fill` | undefined |
//   record  | RecordHeader | ticks, unless untimed | raw values |   a multiple of 8 bytes
//
// Vocabulary
//   site        one probe in generated code.
//   definition  what is said only once: a site's name and layout, or a piece of code. Its id is
//               unique within a process and the processes that it was forked from.
//   record      one hit of a site, or the start of a thread's turn in a chunk.
//   process     a number that the trace gives out. Pids are used again, and exec keeps them.
//   ticks       the clock's raw value. The header's samples relate it to CLOCK_MONOTONIC.
//
// A chunk belongs to one process and has one writer at a time. There are four kinds:
//   events       records in time order. A ThreadRecord comes first, and again where another thread
//                goes on in the chunk of one that has ended.
//   definitions  the next piece of the process's stream of definitions, in file order. Each is a
//                32-bit size and that many bytes (probes/definitions.h), and may span chunks.
//   counters     64-bit hit counts. A counter's total is the sum over the process's chunks, and
//                the definitions say which part of it belongs to which site.
//   switches     SwitchRecords of all processes in time order, which `record --sched` writes.
//
// Committing. A writer stores a record and then adds its size to `fill`. A reader looks no further
// than `fill`, so it sees each record whole or not at all.
//
// Order. `opened` is read from the clock before the chunk is claimed. In a growing file, chunks are
// claimed in file order, so no event in that chunk or a later one is older. A reader can therefore
// merge in one pass, holding only the chunks that were written at the same time. In a ring, chunks
// of events are used again, and the reader first sorts all chunks by `opened`.
// Switches are the exception: they are written some milliseconds after they happen. Their first
// chunk is the file's first, and a full one is followed by another. So after a full one, a reader
// holds back the events that are later than its last switch, until the next one comes.
//
// Loss. `fill` also counts every event that was ever committed to its chunk, so the events that a
// ring overwrote are that count less the records present. Events that found no room are counted in
// the header, as are the switches written and lost. The file always holds `chunk_count` chunks: a
// shorter one was cut off.
//
// Trade-offs. A record repeats its size, so that a reader can step over one whose definition was
// cut off. Definitions and counters are never overwritten, so a ring exceeds its size by those, and
// by one chunk for each thread that is writing and each process that has ended.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace jitprobe::format {

inline constexpr std::array<char, 8> kMagic = {'\x89', 'J', 'P', 'T', '\r', '\n', '\x1a', '\n'};
inline constexpr uint32_t kVersion = 2;
/// The oldest that readers take.
inline constexpr uint32_t kFirstVersion = 1;

/// Also the size of the file's header, so chunk i starts at (i + 1) * kChunkSize.
inline constexpr uint32_t kChunkSize = 64 * 1024;

enum class Architecture : uint16_t {
  unknown = 0,  ///< the portable recorder can't tell
  x86_64 = 1,
  aarch64 = 2,
};

enum class Clock : uint16_t {
  counter = 1,    ///< the CPU's own
  monotonic = 2,  ///< ticks are nanoseconds of CLOCK_MONOTONIC
};

enum class Ending : uint32_t {
  unfinished = 0,  ///< still being recorded, or its recorder was killed
  exited = 1,      ///< `ending_code` is the exit status
  signalled = 2,   ///< `ending_code` is the signal
  closed = 3,      ///< a Session ended
};

struct ClockSample {
  uint64_t ticks;  ///< 0 if its writer did not finish
  uint64_t monotonic_ns;
};

inline constexpr uint32_t kMaxClockSamples = 4000;

struct FileHeader {
  std::array<char, 8> magic;
  uint32_t version;
  Architecture architecture;
  Clock clock;
  uint64_t ring_chunks;  ///< how many full chunks of events are kept; 0 for all
  uint64_t chunk_count;
  uint64_t dropped_events;
  uint64_t dropped_definitions;
  uint32_t growth_error;  ///< the errno value that stopped the file from growing, or 0
  Ending ending;
  uint32_t ending_code;
  uint32_t sample_count;
  int64_t realtime_offset_ns;  ///< CLOCK_REALTIME less CLOCK_MONOTONIC, at the start
  int64_t boottime_offset_ns;  ///< likewise CLOCK_BOOTTIME

  // The writers' shared state, of no use to a reader.
  uint64_t backed_chunks;
  uint64_t retired_chunks;
  uint64_t next_sample_ticks;
  uint32_t process_count;
  uint32_t watched;  ///< the file's maker tells the user about `growth_error`

  uint64_t clock_read_ps;  ///< what a look at the clock cost at the start; 0 if not measured

  uint64_t switch_records;  ///< ever written
  uint64_t lost_switches;   ///< records that found no room, in the kernel's buffer or in the file

  std::array<uint64_t, 15> reserved;

  /// At least two, in no certain order. Interpolate between them; outside, use the overall slope.
  std::array<ClockSample, kMaxClockSamples> samples;
};
static_assert(offsetof(FileHeader, samples) == 256 && sizeof(FileHeader) <= kChunkSize);

enum class ChunkKind : uint32_t {
  unused = 0,
  events = 1,
  definitions = 2,
  counters = 3,
  switches = 4
};

/// A name as the kernel keeps it, padded with NULs.
using TaskName = std::array<char, 16>;

struct ProcessIdentity {
  uint32_t process;   ///< from 1
  uint32_t parent;    ///< the process whose definitions this one has inherited by fork, or 0
  uint32_t first_id;  ///< definitions with a lower id are the parent's
  uint32_t pid;
  TaskName name;
};

struct ChunkHeader {
  uint64_t fill;  ///< see used_bytes and events_ever
  uint64_t opened;
  ChunkKind kind;
  uint32_t number;  ///< its place in the file
  ProcessIdentity identity;
  uint32_t first_counter;  ///< in a chunk of counters, whose `fill` is its writer's own
  uint32_t ring_slot;      ///< the writers' queue of full chunks; not about this chunk
};
static_assert(sizeof(ChunkHeader) == 64);

/// The header is included. A chunk is never filled to its last byte.
constexpr uint32_t used_bytes(uint64_t fill) { return fill % kChunkSize; }
constexpr uint64_t events_ever(uint64_t fill) { return fill / kChunkSize; }
/// What committing an event adds to `fill`.
constexpr uint32_t fill_of_event(uint32_t record_size) { return kChunkSize + record_size; }

inline constexpr uint32_t kCountersPerChunk = (kChunkSize - sizeof(ChunkHeader)) / 8;

struct RecordHeader {
  uint32_t site;  ///< a definition's id, or kThreadSite
  uint16_t size;  ///< of the whole record
  uint16_t flags;
};

/// No ticks follow. The record takes those of the one before it.
inline constexpr uint16_t kUntimed = 1;
inline constexpr uint32_t kThreadSite = 0;

/// Names the thread of the records that follow. It is not an event.
struct ThreadRecord {
  RecordHeader header;
  uint64_t ticks;
  uint32_t tid;
  uint32_t reserved;
  TaskName name;
};
static_assert(sizeof(ThreadRecord) == 40);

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

inline constexpr uint32_t kSwitchesPerChunk =
    (kChunkSize - 1 - sizeof(ChunkHeader)) / sizeof(SwitchRecord);

inline constexpr uint32_t kMaxValueBytes = 65'000;

constexpr uint32_t values_offset(bool timed) { return sizeof(RecordHeader) + (timed ? 8 : 0); }

constexpr uint32_t record_size(bool timed, uint32_t value_bytes) {
  return values_offset(timed) + ((value_bytes + 7) / 8 * 8);
}

constexpr RecordHeader record_header(uint32_t site, bool timed, uint32_t size) {
  return {site, static_cast<uint16_t>(size), timed ? uint16_t{0} : kUntimed};
}

}  // namespace jitprobe::format
