#include "trace/sql/stores/probe_store.h"
#include "trace/model/labels.h"

#include <utility>

#include "printer/values.h"
#include "trace/model/by_index.h"
#include "trace/sql/stores/task_store.h"

namespace jitprobe::trace::sql {

void ProbeStore::add(const Site& site) {
  const SiteDefinition& definition = site.definition;
  SiteRow& row = element(sites_, site.index);
  row.name = texts_.intern_or_none(definition.name);
  row.kind = texts_.intern(name_of(definition.kind));
  row.first = (site.first != nullptr ? site.first : &site)->index;
  row.every = definition.every;
  row.condition = texts_.intern_or_none(definition.condition);
  if (definition.kind == ProbeKind::mark) {
    row.mark_id = definition.mark_id;
    row.mark_source = texts_.intern(definition.mark_source == MarkSource::wasm ? "wasm" : "jit");
  }
  element(definitions_, site.index) = definition;
  values_.add(site);
}

void ProbeStore::add(const Code& code) {
  CodeRow& row = element(code_, code.index);
  row = {texts_.intern_or_none(code.name),
         upid_of(*code.process),
         code.address,
         code.bytes,
         code.load_time,
         code.lines,
         code.generation};
  for (const PlacedSite& placed : code.sites) {
    row.probes.push_back({placed.offset, placed.size});
    row.probe_sites.push_back(placed.site->index);
    SiteRow& site = sites_[placed.site->index];
    site.code = code.index;
    site.pc = static_cast<int64_t>(code.address + placed.offset + placed.size);
  }
}

void ProbeStore::release(const Code& code, const Process& in, int64_t time) {
  // A fork releases only its own copy.
  if (&in == code.process) code_[code.index].unload_time = time;
}

int64_t ProbeStore::add(const Hit& hit, const Timing& clock) {
  const auto id = static_cast<int64_t>(hit_times_.size());
  SiteRow& site = sites_[hit.site->index];
  ++site.hits;
  hit_times_.push_back(hit.time);
  hit_threads_.push_back(utid_of(*hit.thread));
  hit_sites_.push_back(hit.site->index);
  const Timing step = clock - std::exchange(element(clocks_, hit.thread->index), clock);
  hit_estimates_.push_back(hit.is_timed ? step.estimated : kNone);
  hit_waits_.push_back(time_between(step.estimated, step.own));
  if (site.mark_id != kNone) mark_hits_.push_back(id);
  values_.add(hit);
  return id;
}

Paths ProbeStore::paths() const {
  Paths paths;
  std::vector<Timing> clocks;
  for (size_t row = 0; row < hit_times_.size(); ++row) {
    const auto thread = static_cast<uint32_t>(hit_threads_[row]);
    const int64_t estimate = hit_estimates_[row];
    Timing& clock = element(clocks, thread);
    if (estimate != kNone) clock += {0, estimate + hit_waits_[row], estimate};
    clock.raw = hit_times_[row];
    paths.add(thread, static_cast<uint32_t>(sites_[hit_sites_[row]].first),
              estimate != kNone ? std::optional(clock) : std::nullopt);
  }
  return paths;
}

const ProbeStore::CodeRow* ProbeStore::code(int64_t id) const {
  return id >= 0 && id < std::ssize(code_) ? &code_[id] : nullptr;
}

std::optional<std::string> ProbeStore::text_of_hit(int64_t id) const {
  if (id < 0 || id >= std::ssize(hit_sites_)) return std::nullopt;
  std::string text;
  append_items(text, definitions_[hit_sites_[id]], values_.bytes_of(id));
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

IntOfRow ProbeStore::of_mark(const IntColumn& of_hit) const {
  return [this, &of_hit](size_t row) { return of_hit[mark_hits_[row]]; };
}

IntOfRow ProbeStore::of_mark(int64_t SiteRow::* member) const {
  return [this, member](size_t row) { return sites_[hit_sites_[mark_hits_[row]]].*member; };
}

std::vector<Table> ProbeStore::tables() const {
  return {
      {"probe_site",
       size_of_table(sites_),
       {
           row_number("id"),
           interned("name", texts_, stored(sites_, &SiteRow::name)),
           interned("kind", texts_, stored(sites_, &SiteRow::kind)),
           optional_integer("pc", stored(sites_, &SiteRow::pc)),
           reference("code_id", stored(sites_, &SiteRow::code)),
           integer("hits", stored(sites_, &SiteRow::hits)),
           optional_integer("mark_id", stored(sites_, &SiteRow::mark_id)),
           integer("every", stored(sites_, &SiteRow::every)),
           interned("condition", texts_, stored(sites_, &SiteRow::condition)),
           computed("tag", "INTEGER",
                    [this](size_t row) {
                      const std::optional<uint64_t>& tag = definitions_[row].tag;
                      return tag ? SqlValue(static_cast<int64_t>(*tag)) : SqlValue();
                    }),
           reference("first_id", stored(sites_, &SiteRow::first)),
           computed("label", "TEXT",
                    [this](size_t row) -> SqlValue {
                      return label_ = with_tag(label_of(definitions_[row]), definitions_[row]);
                    }),
           integer("cost_ps",
                   [this](size_t row) {
                     const ProbeCost& cost = definitions_[row].cost;
                     return static_cast<int64_t>(cost.event + cost.untraced);
                   }),
       }},
      {"probe_hit",
       size_of_table(hit_times_),
       {
           row_number("id"),
           sorted("ts", stored(hit_times_)),
           reference("utid", stored(hit_threads_)),
           reference("site_id", stored(hit_sites_)),
           integer("timed", [this](size_t row) { return hit_estimates_[row] != kNone; }),
       }},
      values_.table(),
      {"mark",
       size_of_table(mark_hits_),
       {
           sorted("id", stored(mark_hits_)),
           sorted("ts", of_mark(hit_times_)),
           reference("utid", of_mark(hit_threads_)),
           integer("mark_id", of_mark(&SiteRow::mark_id)),
           interned("name", texts_, of_mark(&SiteRow::name)),
           interned("source", texts_, of_mark(&SiteRow::mark_source)),
           reference("site_id", of_mark(hit_sites_)),
       }},
      {"code",
       size_of_table(code_),
       {
           row_number("id"),
           interned("name", texts_, stored(code_, &CodeRow::name)),
           reference("upid", stored(code_, &CodeRow::upid)),
           integer("address", stored(code_, &CodeRow::address)),
           integer("size", [this](size_t row) { return std::ssize(code_[row].bytes); }),
           integer("load_ts", stored(code_, &CodeRow::load_time)),
           optional_integer("unload_ts", stored(code_, &CodeRow::unload_time), kNever),
           computed("bytes", "BLOB",
                    [this](size_t row) { return std::as_bytes(std::span(code_[row].bytes)); }),
           integer("generation", stored(code_, &CodeRow::generation)),
       }},
  };
}

}  // namespace jitprobe::trace::sql
