#include "tests/support/loaded_trace.h"

#include "printer/values.h"
#include "probes/stored_values.h"
#include "trace/import/importer.h"
#include "trace/io/read_file.h"
#include "trace/model/slices/slice_sink.h"

namespace jitprobe::test {
namespace {

class Loader : public trace::SliceSink {
 public:
  explicit Loader(LoadedTrace& loaded) : loaded_(loaded) {}

  void on_start(const trace::TraceInfo& info) override {
    SliceSink::on_start(info);
    loaded_.info = info;
  }

  void on_thread(const trace::Thread& thread) override {
    loaded_.thread_names[thread.tid] = thread.name;
  }

  void on_site(const trace::Site& site) override {
    SliceSink::on_site(site);
    loaded_.sites.push_back(std::make_shared<SiteDefinition>(site.definition));
  }

  void on_code(const trace::Code& code) override {
    loaded_.code.push_back(
        {code.name, code.process->pid, code.address, code.bytes, code.load_time});
    loaded_.code.back().lines = code.lines;
    for (const trace::PlacedSite& placed : code.sites) {
      loaded_.code.back().sites.push_back({placed.site->definition.id, placed.offset, placed.size});
    }
  }

  void on_code_release(const trace::Code& code, const trace::Process& /*in*/,
                       int64_t time) override {
    loaded_.code.at(code.index).release_time = time;
  }

  void on_wait(const trace::Wait& wait) override {
    SliceSink::on_wait(wait);
    if (!wait.is_callback) loaded_.waits.emplace_back(wait.begin, wait.end);
  }

  void on_count(const trace::Site& site, const trace::Process& /*in*/, uint64_t hits) override {
    loaded_.counts[site.definition.name] += hits;
  }

  void on_end(const trace::Health& health) override {
    SliceSink::on_end(health);
    loaded_.slice_counts = slice_counts();
    loaded_.health = health;
    loaded_.warnings = trace::warnings(health);
  }

 protected:
  void on_hit(const trace::Hit& hit, const trace::SliceStep& step) override {
    for (const trace::Slice* slice : step.ended) add(*slice);
    if (step.begun != nullptr && step.begun->ending != trace::SliceEnding::never) add(*step.begun);
    loaded_.events.push_back({.time = hit.time,
                              .pid = hit.thread->process->pid,
                              .tid = hit.thread->tid,
                              .site = loaded_.sites.at(hit.site->index),
                              .values = {hit.values.begin(), hit.values.end()}});
  }

  void on_slice_left_open(const trace::Slice& slice) override { add(slice); }

 private:
  void add(const trace::Slice& slice) {
    loaded_.slices.push_back(
        {std::string(slice.name), slice.track->name, slice.track->index, slice.id,
         slice.parent != nullptr ? std::optional(slice.parent->id) : std::nullopt, slice.depth,
         slice.start, slice.whole, slice.ending, loaded_.events.size()});
  }

  LoadedTrace& loaded_;
};

}  // namespace

std::string LoadedEvent::text() const {
  std::string out;
  append_items(out, *site, values);
  return out;
}

uint64_t LoadedEvent::value(std::string_view name) const {
  for (const Field& field : site->fields) {
    if (field.kind == FieldKind::text || field.text != name) continue;
    if (field.kind == FieldKind::word) {
      return load_unsigned(captured_memory(field, values).readable);
    }
    return load_unsigned(
        std::span(values).subspan(field.offset, std::min(field.stored_size(), 8U)));
  }
  throw Exception("the event has no value named " + std::string(name));
}

LoadedTrace load_trace(const std::filesystem::path& path) {
  LoadedTrace loaded;
  Loader loader(loaded);
  trace::read_file(path, loader);
  return loaded;
}

LoadedTrace parse_trace(std::string_view bytes, size_t piece_size) {
  LoadedTrace loaded;
  Loader loader(loaded);
  const auto parser = trace::make_importer(loader);
  for (size_t offset = 0; offset < bytes.size(); offset += piece_size) {
    const std::string_view piece = bytes.substr(offset, piece_size);
    parser->parse(std::as_bytes(std::span(piece)));
  }
  parser->finish();
  return loaded;
}

}  // namespace jitprobe::test
