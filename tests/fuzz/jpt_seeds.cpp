#include "recorder/blocks/samples.h"
#include "tests/fuzz/compact_jpt.h"
#include "tests/fuzz/seeds.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::fuzz {
namespace {

namespace version_1 = trace::jpt::version_1;
using format::ChunkKind;
using format::SwitchKind;
using test::BuiltChunk;
using test::process;

std::string bytes_of(const auto& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string header(format::Architecture architecture, uint64_t ring_chunks) {
  test::TraceBuilder trace;
  trace.header().architecture = architecture;
  trace.header().ring_bytes = ring_chunks * format::kChunkSize;
  trace.header().clock_read_ps = 5000;
  trace.header().samples[trace.header().sample_count++] = {3000, 3500};
  return trace.version_1_bytes().substr(0, offsetof(version_1::FileHeader, samples) + 48);
}

BuiltChunk chunk(ChunkKind kind, format::ProcessIdentity identity = process(1)) {
  return {{.opened = 1000, .kind = kind, .identity = identity}};
}

std::string compact(BuiltChunk built) {
  built.header.fill -= format::used_bytes(built.header.fill);
  return std::string(kNextChunk) + bytes_of(built.header).substr(0, version_1::kChunkHeaderSize) +
         built.content;
}

std::string definitions(const auto&... all) {
  return compact(chunk(ChunkKind::definitions)) +
         (... + (std::string(kNextDefinition) + encode(all)));
}

std::string values() {
  using enum FieldKind;
  SiteDefinition site = {
      .id = 1,
      .name = "all",
      .fields = {{.kind = text, .text = "is "},
                 {.kind = integer, .text = "eax", .size = 4, .row = true, .joined = true},
                 {.kind = real, .text = "d0", .size = 8},
                 {.kind = bits, .text = "flags", .size = 8, .bit_names = {"C", "", "P"}},
                 {.kind = vector, .text = "xmm0", .size = 16, .row = true},
                 {.kind = lanes, .text = "v1", .size = 16, .type = ValueType::f32},
                 {.kind = word, .text = "[rdi]", .size = 2, .type = ValueType::i16},
                 {.kind = memory, .text = "[rsi]", .size = 24},
                 {.kind = c_string, .text = "[rdx]", .size = 8},
                 {.kind = formatted, .text = "x"}},
      .every = 2,
      .condition = "rax == 0"};
  for (Field& field : site.fields.edit()) {
    field.offset = site.value_bytes;
    site.value_bytes += (field.stored_size() + 7) / 8 * 8;
  }
  BuiltChunk events = chunk(ChunkKind::events).thread(7, 1000);
  events.hit(1, 1100, std::vector<uint64_t>(site.value_bytes / 8, 5));
  events.hit(1, {}, std::vector<uint64_t>(site.value_bytes / 8, uint64_t{4} << 32));
  return definitions(site) + compact(events);
}

std::string code(const std::string& bytes) {
  const CodeDefinition defined = {.id = 4,
                                  .name = "f",
                                  .address = 0x1000,
                                  .bytes = bytes,
                                  .load_ticks = 1000,
                                  .sites = {{1, 0, 4}, {2, 8, 4}, {3, 12, 4}},
                                  .lines = {{0, "a.c", 1}, {8, "a.c", 2}}};
  BuiltChunk events = chunk(ChunkKind::events).thread(7, 1000);
  events.hit(1, 1100, {1}).hit(2, 1200, {2}).hit(1, 1300, {1}).hit(2, 3400, {3});
  return definitions(test::rax_site(1, "a"), test::rax_site(2, "b"),
                     SiteDefinition{.id = 3, .kind = ProbeKind::count, .name = "c"}, defined,
                     CodeRelease{4, 4000}, LossReport{"why"}) +
         compact(events) + compact(chunk(ChunkKind::counters).append(bytes_of(uint64_t{9})));
}

std::string shapes() {
  SiteDefinition print = test::rax_site(1, "");
  print.kind = ProbeKind::print;
  print.fields.edit().emplace_back();
  BuiltChunk events = chunk(ChunkKind::events).thread(7, 1000);
  events.hit(2, 1100, {1}).hit(3, 1200, {2});
  return definitions(ShapeDefinition{print},
                     SiteOfShape{.id = 2, .shape = 1, .name = "a", .tag = 5, .texts = {"x"}},
                     SiteOfShape{.id = 3, .shape = 1, .name = "a", .former_id = 2},
                     ShapeDefinition{{.id = 4, .kind = ProbeKind::count}},
                     SiteOfShape{.id = 5, .shape = 4, .counter = 0}, CounterHandover{6, 0, 0, 2},
                     SiteOfShape{.id = 7, .shape = 4, .counter = 0, .counted_before = 4}) +
         compact(events) + compact(chunk(ChunkKind::counters).append(bytes_of(uint64_t{9}))) +
         compact(chunk(ChunkKind::counters, process(2, 1, 6)).append(bytes_of(uint64_t{3})));
}

std::string slices_and_switches() {
  using enum ProbeKind;
  const auto wasm_mark = [](uint32_t id, const char* name) {
    return SiteDefinition{
        .id = id, .kind = mark, .name = name, .mark_id = id, .mark_source = MarkSource::wasm};
  };
  BuiltChunk switches = chunk(test::kSwitches);
  uint64_t time = 1000;
  for (const SwitchKind kind : {SwitchKind::created, SwitchKind::in, SwitchKind::blocked,
                                SwitchKind::in, SwitchKind::preempted, SwitchKind::exited}) {
    switches.append(bytes_of(format::SwitchRecord{time += 90, 100, 7, 1, kind, {'t'}}));
  }
  BuiltChunk parent = chunk(ChunkKind::events).thread(7, 1000);
  parent.hit(1, 1100).hit(3, 1200).hit(5, 1250).hit(6, 1260).hit(4, 1400).hit(2, 1500);
  BuiltChunk child = chunk(ChunkKind::events, process(2, 1, 7)).thread(8, 1000);
  child.hit(1, 1150).thread(9, 1160).hit(2, 1170);
  return compact(switches) +
         definitions(SiteDefinition{.id = 1, .kind = begin, .name = "gc"},
                     SiteDefinition{.id = 2, .kind = end},
                     SiteDefinition{.id = 3, .kind = mark, .mark_id = 0x1001},
                     SiteDefinition{.id = 4, .kind = mark, .mark_id = 0x1002},
                     wasm_mark(5, "wasm:enter f"), wasm_mark(6, "wasm:exit f")) +
         compact(parent) + compact(child);
}

std::string samples() {
  using format::CodeKind;
  blocks::SampleEncoder encoder;
  encoder.add({1, CodeKind::engine, 0x100, "main(int)", "/bin/a"});
  encoder.add({2, CodeKind::generated, 0x200, "JS:*f /a.js:1:2"});
  encoder.add({3, CodeKind::generated, 0x1000, "unnamed"});
  encoder.add_code(2, "\x48\xff\xc0\x75\xfb\xc3", std::array{SourceLine{0, "a.js", 1}});
  for (uint32_t i = 0; i < 12; ++i) {
    encoder.add({1100 + i,
                 1000,
                 100,
                 7,
                 0,
                 {'t'},
                 i == 3,
                 std::vector<uint64_t>(16, i / 5),
                 {{1, 9}, {i < 10 ? 2U : 3U, i % 2 * 3}}});
  }
  blocks::BlockWriter writer(1);
  writer.define(1, encode(ProcessDefinition::of(process(1))));
  writer.define(1, encode(CodeDefinition{
                       .id = 1, .name = "g", .address = 0x1000, .bytes = "\x90\x90\x90\xc3"}));
  for (const blocks::SampleBlock& block : encoder.take_blocks()) writer.add_samples(block, 1200);
  const std::vector<std::byte> file = writer.whole_trace(test::TraceBuilder().header());
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

}  // namespace

Seeds version_1_seeds() {
  using enum format::Architecture;
  return {header(x86_64, 0) + values(),
          header(x86_64, 0) + code("....\x48\xff\xc0\x90........\x75\xf2\xc3"),
          header(aarch64, 2) + code("....\x20\x04\x01\x91........\xfd\xff\xff\x17"),
          header(x86_64, 0) + shapes(),
          header(x86_64, 0) + slices_and_switches(),
          header(unknown, 2) + slices_and_switches()};
}

Seeds version_2_seeds() {
  Seeds seeds = {compact_version_2(samples())};
  for (const uint64_t ring_bytes : {0, 1 << 20}) {
    test::TraceBuilder trace;
    trace.header().ring_bytes = ring_bytes;
    trace.define(
        {test::rax_site(1, "a"), test::rax_site(300, "b"), {.id = 2, .kind = ProbeKind::count}});
    trace.chunk(ChunkKind::definitions, process(2, 1, 301))
        .append(test::framed(encode(SettledCount{1, 2, 5})));
    trace.counters(0, {9});
    trace.chunk(test::kSwitches, {})
        .append(bytes_of(format::SwitchRecord{1050, 100, 7, 1, SwitchKind::in, {'t'}}));
    BuiltChunk& events = trace.events(7, 1000);
    for (uint64_t i = 0; i < 6; ++i) events.hit(1, 1100 + i, {i << (9 * i)}).hit(300, {}, {~i});
    events.append(bytes_of(format::WaitRecord{{format::kWaitSite, 24, 0}, 1300, 1200}));
    trace.events(8, 1000, process(2, 1, 301)).hit(1, 1102, {4}).thread(9, 1103).hit(1, 1104, {4});
    seeds.push_back(compact_version_2(trace.bytes()));
  }
  return seeds;
}

}  // namespace jitprobe::fuzz
