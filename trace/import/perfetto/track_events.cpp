#include "trace/import/perfetto/track_events.h"

#include <algorithm>

namespace jitprobe::trace::perfetto {
namespace {

constexpr uint32_t kTimeDelta = 1, kCategoryId = 3, kAnnotation = 4, kLegacy = 6, kType = 9,
                   kNameId = 10, kTrack = 11, kExtraValue = 12, kAbsoluteTime = 16, kCategory = 22,
                   kName = 23, kValue = 30, kExtraTrack = 31, kLocation = 33, kLocationId = 34,
                   kOldFlow = 36, kOldLastFlow = 42, kRealValue = 44, kExtraRealTrack = 45,
                   kExtraRealValue = 46, kFlow = 47, kLastFlow = 48;
constexpr uint64_t kBegin = 1, kInstant = 3, kCounter = 4;
namespace legacy {
constexpr uint32_t kNameId = 1, kPhase = 2, kDuration = 3, kId = 6, kIdScope = 7, kBindId = 8,
                   kLocalId = 10, kGlobalId = 11, kBindsToEnclosing = 12, kFlowDirection = 13,
                   kInstantScope = 14, kPid = 18, kTid = 19;
constexpr uint64_t kFlowIn = 1, kFlowOut = 2, kGlobal = 1, kProcess = 2;
}  // namespace legacy

constexpr uint64_t kMicrosecond = 1000;

const Process* process_of(const Track& track) {
  return track.thread != nullptr ? track.thread->process : track.process;
}

}  // namespace

std::optional<uint64_t> old_timestamp(std::string_view event, Sequence& sequence) {
  if (const auto delta = find_field(event, kTimeDelta)) {
    return (sequence.microseconds += delta->number) * kMicrosecond;
  }
  if (const auto time = find_field(event, kAbsoluteTime)) return time->number * kMicrosecond;
  return std::nullopt;
}

void TrackEvents::decode(const Field& field, const Sequence& sequence, Decoded& event) {
  const auto add_category = [&](std::string_view name) {
    timeline_.budget().spend(name.size());
    event.category.append(event.category.empty() ? "" : ",").append(name);
  };
  const auto add_flow = [&](uint64_t id) {
    event.flows.push_back({id, field.tag == kLastFlow || field.tag == kOldLastFlow});
  };
  switch (field.tag) {
    case kType: event.type = field.number; break;
    case kTrack: event.uuid = field.number; break;
    case kName: event.name = field.bytes; break;
    case kNameId: event.name = sequence.find(Table::names, field.number); break;
    case kCategory: add_category(field.bytes); break;
    case kCategoryId:
      for_each_varint(field,
                      [&](uint64_t id) { add_category(sequence.find(Table::categories, id)); });
      break;
    case kAnnotation: annotations_.add(field.bytes, sequence); break;
    case kLocation: annotations_.add_location(field.bytes); break;
    case kLocationId:
      annotations_.add_location(sequence.find(Table::locations, field.number));
      break;
    case kLegacy: event.legacy = field.bytes; break;
    case kValue: event.value = static_cast<double>(field.integer()); break;
    case kRealValue: event.value = field.real(); break;
    case kFlow:
    case kLastFlow: for_each_fixed(field, add_flow); break;
    case kOldFlow:
    case kOldLastFlow: for_each_varint(field, add_flow); break;
    case kExtraTrack:
    case kExtraRealTrack: {
      Counters& counters = field.tag == kExtraTrack ? event.counters : event.real_counters;
      for_each_varint(field, [&](uint64_t uuid) { counters.uuids.push_back(uuid); });
      break;
    }
    case kExtraValue:
      for_each_varint(field, [&](uint64_t value) {
        event.counters.values.push_back(static_cast<double>(static_cast<int64_t>(value)));
      });
      break;
    case kExtraRealValue:
      for_each_fixed(field, [&](uint64_t bits) {
        event.real_counters.values.push_back(std::bit_cast<double>(bits));
      });
      break;
    default:
      if (field.has_bytes) timeline_.health().skip("perfetto_typed_arguments");
  }
}

void TrackEvents::add(int64_t time, std::string_view message, Sequence& sequence) {
  annotations_.clear();
  Decoded decoded;
  for_each_field(message, [&](const Field& field) { decode(field, sequence, decoded); });
  add_counters(time, decoded.counters, sequence.counters, sequence);
  add_counters(time, decoded.real_counters, sequence.real_counters, sequence);
  if (decoded.type == kCounter) {
    add_counter(time, decoded.uuid.value_or(sequence.track), decoded.value, sequence);
    return;
  }
  if (decoded.name.empty() && !decoded.legacy.empty()) {
    decoded.name = sequence.find(Table::names, number_of(decoded.legacy, legacy::kNameId));
  }
  TrackEvent event = {.time = time,
                      .track = &track_of(decoded, sequence),
                      .name = decoded.name,
                      .category = decoded.category,
                      .arguments = annotations_.arguments(),
                      .flows = decoded.flows};
  if (decoded.type >= kBegin && decoded.type <= kInstant) {
    event.phase = static_cast<Phase>(decoded.type - kBegin);
    timeline_.add(event);
  } else if (!add_legacy(event, decoded.legacy)) {
    return;
  }
  if (const auto id = find_field(decoded.legacy, legacy::kBindId)) {
    const uint64_t direction = number_of(decoded.legacy, legacy::kFlowDirection);
    timeline_.bind_flow(
        (direction & legacy::kFlowIn) != 0, (direction & legacy::kFlowOut) != 0,
        bind_ids_.try_emplace(id->number, ~uint64_t{bind_ids_.size()}).first->second);
  }
}

void TrackEvents::add_counter(int64_t time, uint64_t uuid, double value, Sequence& sequence) {
  const Descriptors::Row& row = descriptors_.row(uuid);
  value *= row.unit;
  if (row.is_incremental) value = sequence.totals[uuid] += value;
  timeline_.add_counter(time, descriptors_.track(uuid, true), value);
}

void TrackEvents::add_counters(int64_t time, const Counters& counters,
                               const std::vector<uint64_t>& usual, Sequence& sequence) {
  const std::vector<uint64_t>& uuids = counters.uuids.empty() ? usual : counters.uuids;
  for (size_t i = 0; i < counters.values.size(); ++i) {
    if (i < uuids.size()) {
      add_counter(time, uuids[i], counters.values[i], sequence);
    } else {
      timeline_.health().skip("perfetto_counters_without_track");
    }
  }
}

const Track& TrackEvents::track_of(const Decoded& event, const Sequence& sequence) {
  if (const auto tid = find_field(event.legacy, legacy::kTid)) {
    const auto pid = find_field(event.legacy, legacy::kPid);
    const auto id = static_cast<uint32_t>(tid->number);
    return timeline_.track(pid ? timeline_.thread(static_cast<uint32_t>(pid->number), id)
                               : timeline_.thread(id));
  }
  if (const auto pid = find_field(event.legacy, legacy::kPid)) {
    return timeline_.track(
        TrackKey{.process = &timeline_.process(static_cast<uint32_t>(pid->number))});
  }
  // Chrome writes track 0 into an old event that has a time of its own, and still means its thread.
  const bool has_track = event.uuid && (*event.uuid != 0 || event.type != 0);
  if (!has_track && sequence.track == 0 && sequence.thread != nullptr) {
    return timeline_.track(*sequence.thread);
  }
  return descriptors_.track(has_track ? *event.uuid : sequence.track, false);
}

bool TrackEvents::add_legacy(TrackEvent event, std::string_view legacy) {
  const auto add_flow = [&](FlowPoint point) {
    timeline_.add_flow(event.time, *event.track, point, unique_id(event, legacy));
  };
  switch (const uint64_t phase = number_of(legacy, legacy::kPhase)) {
    case 'B':
    case 'E':
      event.phase = phase == 'B' ? Phase::begin : Phase::end;
      timeline_.add(event);
      break;
    case 'X':
      timeline_.add_complete(
          event, static_cast<int64_t>(number_of(legacy, legacy::kDuration) * kMicrosecond));
      break;
    case 'I':
    case 'i':
    case 'R':
      if (const uint64_t scope = number_of(legacy, legacy::kInstantScope);
          scope == legacy::kGlobal || scope == legacy::kProcess) {
        event.track = &timeline_.track(
            TrackKey{.process = scope == legacy::kProcess ? process_of(*event.track) : nullptr});
      }
      timeline_.add(event);
      break;
    case 'b':
    case 'S': add_async(event, Phase::begin, legacy); break;
    case 'e':
    case 'F': add_async(event, Phase::end, legacy); break;
    case 'n':
    case 'T':
    case 'p': add_async(event, Phase::instant, legacy); break;
    case 's': add_flow(FlowPoint::start); return false;
    case 't': add_flow(FlowPoint::step); return false;
    case 'f':
      add_flow(number_of(legacy, legacy::kBindsToEnclosing) != 0 ? FlowPoint::end
                                                                 : FlowPoint::end_at_next);
      return false;
    default: timeline_.health().skip("perfetto_events_of_other_kinds"); return false;
  }
  return true;
}

void TrackEvents::add_async(TrackEvent event, Phase phase, std::string_view legacy) {
  const uint64_t id = unique_id(event, legacy);
  event.phase = phase;
  event.track = &timeline_.track(TrackKey{.process = process_of(*event.track), .name = event.name});
  timeline_.add_async(event, id);
}

uint64_t TrackEvents::unique_id(const TrackEvent& event, std::string_view legacy) {
  const auto local = find_field(legacy, legacy::kLocalId);
  const uint64_t id =
      local ? local->number : number_of(legacy, legacy::kId) | number_of(legacy, legacy::kGlobalId);
  return ids_
      .try_emplace({local ? process_of(*event.track) : nullptr, id, std::string(event.category),
                    bytes_of(legacy, legacy::kIdScope)},
                   ids_.size())
      .first->second;
}

}  // namespace jitprobe::trace::perfetto
