#include "recorder/pruning.h"

#include <jitprobe/exception.h>

#include <algorithm>
#include <ranges>

namespace jitprobe {
namespace {

constexpr size_t kMaxLossReports = 100;
constexpr uint64_t kBytesBesideName = 64;
constexpr std::string_view kOtherSites = "(other released probes)";

Definition decode_if_sound(std::string_view bytes) try {
  return decode_definition(bytes);
} catch (const Exception&) {
  return {};
}

}  // namespace

Pruning::Pruning(Definitions definitions, const std::set<uint32_t>& live_processes)
    : definitions_(std::move(definitions)), live_(live_processes) {
  definitions_([&](uint32_t process, std::string_view bytes) {
    entries_.push_back({.process = process, .size = static_cast<uint32_t>(bytes.size())});
    survey(entries_.back(), decode_if_sound(bytes));
  });
  keep_what_lives();
}

Pruning::Entry* Pruning::find(uint32_t process, uint32_t id) {
  const auto known = by_key_.find(lineage_.find(process, id));
  return known == by_key_.end() ? nullptr : known->second;
}

void Pruning::add_named(Entry& entry, uint32_t id) {
  entry.id = id;
  entry.retired_at = kNever;
  by_key_[key_of(entry.process, id)] = &entry;
}

void Pruning::add_turn(Entry& entry, const Counts::Turn& turn) {
  counts_.begin_turn(entry.process, turn);
  entry.id = turn.id;
  entry.counter = turn.counter;
  entry.turn_ends_at = kNever;
  LastTurn& last = last_turns_[key_of(entry.process, turn.counter)];
  if (last.entry != nullptr) last.entry->turn_ends_at = turn.id;
  last = {&entry, turn.counted_before};
}

void Pruning::survey(Entry& entry, const Definition& definition) {
  const uint32_t process = entry.process;
  const auto need = [&](uint32_t id) {
    Entry* other = find(process, id);
    if (other != nullptr) entry.needs.push_back(other);
    return other;
  };
  if (const auto* site = std::get_if<SiteOfShape>(&definition)) {
    add_named(entry, site->id);
    need(site->shape);
    if (!site->counter) return;
    add_turn(entry, {site->id, *site->counter, key_of(process, site->id),
                     site->counted_before.value_or(0)});
  } else if (const auto* code = std::get_if<CodeDefinition>(&definition)) {
    add_named(entry, code->id);
    for (const SitePlacement& placement : code->sites) {
      // Beside its shape, a site needs the code that it first stood in.
      Entry* placed = need(placement.site);
      if (placed != nullptr && placed->needs.size() == 1) placed->needs.push_back(&entry);
    }
  } else if (const auto* shape = std::get_if<ShapeDefinition>(&definition)) {
    add_named(entry, shape->common.id);
  } else if (const auto* whole = std::get_if<SiteDefinition>(&definition)) {
    add_named(entry, whole->id);
  } else if (const auto* retirement = std::get_if<Retirement>(&definition)) {
    Entry* retired = find(process, retirement->retired);
    if (retired == nullptr || retired->process != process) return;
    retired->retired_at = retirement->id;
    entry.remark_on = retired;
  } else if (const auto* release = std::get_if<CodeRelease>(&definition)) {
    entry.remark_on = find(process, release->code);
  } else if (const auto* handover = std::get_if<CounterHandover>(&definition)) {
    const Entry* next = handover->site == 0 ? nullptr : need(handover->site);
    add_turn(entry,
             {handover->id, handover->counter,
              next == nullptr ? 0 : key_of(next->process, next->id), handover->counted_before});
  } else if (const auto* own = std::get_if<ProcessDefinition>(&definition)) {
    lineage_.add(own->identity(process));
  } else if (const auto* totals = std::get_if<CounterTotals>(&definition)) {
    totals->visit(
        [&](uint32_t counter, uint64_t hits) { counts_.add_hits(process, counter, hits); });
  } else if (const auto* settled = std::get_if<SettledCount>(&definition)) {
    counts_.add_share(process, key_of(settled->site_process, settled->site), settled->hits);
  } else if (const auto* loss = std::get_if<LossReport>(&definition)) {
    std::erase(losses_, loss->reason);
    losses_.push_back(loss->reason);
    if (losses_.size() > kMaxLossReports) losses_.pop_front();
  }
}

void Pruning::keep_what_lives() {
  // For each process, the ids at which it has forked a line that lives, and kNever if it lives
  // itself.
  std::map<uint32_t, std::set<uint32_t>> forks;
  for (const auto& [number, node] : std::views::reverse(lineage_.processes())) {
    if (live_.contains(number)) {
      forks[number].insert(kNever);
      // A fork of one without definitions names that one's parent as its own.
      kept_processes_.insert({number, node.identity.parent});
    }
    if (forks.contains(number)) forks[node.identity.parent].insert(node.identity.first_id);
  }
  for (Entry& entry : entries_) {
    const std::set<uint32_t>& ids = forks[entry.process];
    const auto next = ids.upper_bound(entry.id);
    if (next != ids.end() && *next <= std::max(entry.retired_at, entry.turn_ends_at)) keep(entry);
  }
}

uint64_t Pruning::keep(Entry& entry) {
  uint64_t added = 0;
  for (std::vector<Entry*> wanted = {&entry}; !wanted.empty();) {
    Entry& next = *wanted.back();
    wanted.pop_back();
    if (std::exchange(next.is_kept, true)) continue;
    added += next.size;
    kept_processes_.insert(next.process);
    wanted.insert(wanted.end(), next.needs.begin(), next.needs.end());
  }
  return added;
}

uint64_t Pruning::keep_site(uint32_t process, uint32_t id) {
  Entry* site = find(process, id);
  return site == nullptr || site->is_kept ? 0 : keep(*site);
}

/// Those that go are left out of their descendants' line.
void Pruning::write_processes(blocks::BlockWriter& writer) {
  std::map<uint32_t, format::ProcessIdentity> gone;
  for (const auto& [number, node] : lineage_.processes()) {
    format::ProcessIdentity identity = node.identity;
    if (const auto parent = gone.find(identity.parent); parent != gone.end()) {
      identity.parent = parent->second.parent;
      identity.first_id = parent->second.first_id;
    }
    if (kept_processes_.contains(number)) {
      writer.define(number, encode(ProcessDefinition::of(identity)));
    } else {
      gone[number] = identity;
    }
  }
}

/// In a live process, all before a counter's last turn is settled now, and so is made nobody's.
void Pruning::write_turn(blocks::BlockWriter& writer, const Entry& entry, std::string_view bytes) {
  LastTurn& last = last_turns_[key_of(entry.process, entry.counter)];
  if (last.counted_before == 0) return writer.define(entry.process, bytes);
  if (!std::exchange(last.has_written_any, true)) {
    writer.define(entry.process, encode(CounterHandover{.id = entry.id, .counter = entry.counter}));
  }
  const auto write = [&](auto turn) {
    turn.counted_before = last.counted_before;
    writer.define(entry.process, encode(turn));
  };
  const Definition turn = decode_definition(bytes);
  const auto* site = std::get_if<SiteOfShape>(&turn);
  site != nullptr ? write(*site) : write(std::get<CounterHandover>(turn));
}

void Pruning::write_by_name(blocks::BlockWriter& writer, uint32_t process,
                            std::map<Label, uint64_t> hits, uint64_t room) {
  const Label others = {std::string(kOtherSites), std::nullopt};
  uint64_t other_hits = hits[others];
  hits.erase(others);
  std::vector<std::pair<Label, uint64_t>> hottest(hits.begin(), hits.end());
  std::ranges::stable_sort(hottest, std::greater(), &std::pair<Label, uint64_t>::second);
  uint32_t id = 0;
  const auto write = [&](const Label& label, uint64_t total) {
    writer.define(
        process,
        encode(SiteDefinition{
            .id = ++id, .kind = ProbeKind::count, .name = label.first, .tag = label.second}));
    writer.define(process, encode(SettledCount{process, id, total}));
  };
  for (uint64_t used = 0; const auto& [label, total] : hottest) {
    used += label.first.size() + kBytesBesideName;
    used <= room ? write(label, total) : void(other_hits += total);
  }
  if (other_hits > 0) write(others, other_hits);
}

void Pruning::write(blocks::BlockWriter& writer, uint32_t process_of_the_ended,
                    uint64_t room_for_names) {
  for (const auto& [key, last] : last_turns_) {
    if (live_.contains(process_of(key)))
      counts_.add_hits(process_of(key), id_of(key), last.counted_before);
  }
  std::map<std::pair<uint32_t, DefinitionKey>, uint64_t> settled;
  std::unordered_map<const Entry*, uint64_t> hits_of_gone;
  counts_.share_out(lineage_, [&](DefinitionKey site, uint32_t process, uint64_t hits) {
    const auto entry = by_key_.find(site);
    if (hits == 0 || entry == by_key_.end()) return;
    const uint32_t counted_in = kept_processes_.contains(process) ? process : process_of_the_ended;
    (entry->second->is_kept ? settled[{counted_in, site}] : hits_of_gone[entry->second]) += hits;
  });

  write_processes(writer);
  std::map<Label, uint64_t> by_name;
  auto next = entries_.begin();
  definitions_([&](uint32_t process, std::string_view bytes) {
    const Entry& entry = *next++;
    if (entry.is_kept && entry.turn_ends_at != 0) return write_turn(writer, entry, bytes);
    if (entry.is_kept || (entry.remark_on != nullptr && entry.remark_on->is_kept &&
                          kept_processes_.contains(process))) {
      return writer.define(process, bytes);
    }
    const auto hits = hits_of_gone.find(&entry);
    if (hits == hits_of_gone.end()) return;
    const auto add = [&](const auto& site) {
      if constexpr (requires { site.tag; }) by_name[{site.name, site.tag}] += hits->second;
    };
    std::visit(add, decode_definition(bytes));
  });

  const auto is_of_ended = [&](const auto& each) {
    return each.first.first == process_of_the_ended;
  };
  if (!by_name.empty() || std::ranges::any_of(settled, is_of_ended)) {
    writer.define(process_of_the_ended, encode(ProcessDefinition{.name = "(earlier)"}));
    write_by_name(writer, process_of_the_ended, std::move(by_name), room_for_names);
  }
  for (const auto& [whose, hits] : settled) {
    writer.define(whose.first,
                  encode(SettledCount{process_of(whose.second), id_of(whose.second), hits}));
  }
  for (std::string& reason : losses_) writer.define(0, encode(LossReport{std::move(reason)}));
}

}  // namespace jitprobe
