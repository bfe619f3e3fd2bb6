#include "trace/import/perfetto/descriptors.h"

#include "trace/import/perfetto/fields.h"

namespace jitprobe::trace::perfetto {
namespace {

constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8,
                   kStaticName = 10, kAtraceName = 13;
namespace task {
constexpr uint32_t kPid = 1, kTid = 2, kCommand = 2, kSortIndex = 3, kThreadName = 5,
                   kProcessName = 6;
}
namespace counter {
constexpr uint32_t kType = 1, kUnit = 4, kIsIncremental = 5;
constexpr uint64_t kThreadTime = 1, kInstructions = 2;
}  // namespace counter
namespace tree {
constexpr uint32_t kProcess = 1, kThread = 2, kId = 1, kThreadName = 2, kCommand = 3, kTgid = 3;
}

/// Parents may form a circle.
constexpr int kMaxAncestors = 64;

uint32_t id_of(std::string_view message, uint32_t tag) {
  return static_cast<uint32_t>(number_of(message, tag));
}

std::string_view first_text(std::string_view message, uint32_t tag) {
  std::string_view first;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag && first.empty()) first = field.bytes;
  });
  return first;
}

void describe(Roster& roster, const auto& owner, std::string_view name, uint32_t sort_index) {
  if (!name.empty()) roster.set_name(owner, name);
  if (sort_index != 0) roster.set_sort_index(owner, static_cast<int32_t>(sort_index));
}

void describe_counter(std::string_view descriptor, Descriptors::Row& row) {
  row.is_incremental = number_of(descriptor, counter::kIsIncremental) != 0;
  if (const uint64_t unit = number_of(descriptor, counter::kUnit); unit != 0) {
    row.unit = static_cast<double>(static_cast<int64_t>(unit));
  }
  if (!row.name.empty()) return;
  const uint64_t type = number_of(descriptor, counter::kType);
  if (type == counter::kThreadTime) row.name = "thread_time";
  if (type == counter::kInstructions) row.name = "thread_instruction_count";
}

}  // namespace

void Descriptors::add_track(std::string_view descriptor) {
  Row& row = rows_[number_of(descriptor, kUuid)];
  for_each_field(descriptor, [&](const Field& field) {
    switch (field.tag) {
      case kName:
      case kStaticName:
      case kAtraceName: row.name = field.bytes; break;
      case kParent: row.parent = field.number; break;
      case kProcess: row.process = &add_process(field.bytes); break;
      case kThread: row.thread = &add_thread(field.bytes); break;
      case kCounter: describe_counter(field.bytes, row); break;
      default: break;
    }
  });
  if (row.thread != nullptr && row.thread->name.empty()) roster_.set_name(*row.thread, row.name);
}

const Process& Descriptors::add_process(std::string_view descriptor) {
  const Process& process = roster_.process(id_of(descriptor, task::kPid));
  std::string_view name = bytes_of(descriptor, task::kProcessName);
  if (name.empty() && process.name.empty()) name = first_text(descriptor, task::kCommand);
  describe(roster_, process, name, id_of(descriptor, task::kSortIndex));
  return process;
}

const Thread& Descriptors::add_thread(std::string_view descriptor) {
  const Thread& thread =
      roster_.thread(id_of(descriptor, task::kPid), number_of(descriptor, task::kTid));
  describe(roster_, thread, bytes_of(descriptor, task::kThreadName),
           id_of(descriptor, task::kSortIndex));
  return thread;
}

void Descriptors::add_process_tree(std::string_view tree) {
  for_each_field(tree, [&](const Field& field) {
    if (field.tag == tree::kProcess) {
      const uint32_t pid = id_of(field.bytes, tree::kId);
      describe(roster_, *roster_.thread(pid, pid).process, first_text(field.bytes, tree::kCommand),
               0);
    } else if (field.tag == tree::kThread) {
      describe(roster_,
               roster_.thread(id_of(field.bytes, tree::kTgid), id_of(field.bytes, tree::kId)),
               bytes_of(field.bytes, tree::kThreadName), 0);
    }
  });
}

const Track& Descriptors::track(uint64_t uuid, bool is_counter) {
  Row& row = rows_[uuid];
  const Track*& track = is_counter ? row.values : row.slices;
  if (track != nullptr) return *track;
  const Row* owner = &row;
  for (int i = 0; i < kMaxAncestors && owner->parent != 0; ++i) {
    if (owner->thread != nullptr || owner->process != nullptr) break;
    owner = &rows_[owner->parent];
  }
  // On a thread, a track without a name would be taken for its own.
  const bool needs_name = row.name.empty() && owner->thread != nullptr;
  track = row.thread != nullptr && !is_counter
              ? &roster_.track(*row.thread)
              : &roster_.track({.is_counter = is_counter,
                                .process = owner->process,
                                .thread = owner->thread,
                                .name = needs_name ? "unnamed" : row.name,
                                .id = uuid});
  return *track;
}

}  // namespace jitprobe::trace::perfetto
