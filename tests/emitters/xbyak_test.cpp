// The C API's probes, in code from a second assembler, as the trace has them.
#include <gmock/gmock.h>
#include <jitprobe/jitprobe.h>
#include <xbyak/xbyak.h>

#include <array>

#include "tests/emitters/recorded.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class WithXbyak : public testing::Test, public Xbyak::CodeGenerator {
 protected:
  void probe(jitprobe_kind kind, const char* name, const auto& describe) {
    jitprobe_probe* const made = jitprobe_probe_new(kind, name);
    describe(made);
    std::vector<uint8_t> site(jitprobe_site_size());
    EXPECT_EQ(jitprobe_emit(made, site.data(), site.size(), nullptr), JITPROBE_OK)
        << jitprobe_error_message();
    jitprobe_probe_free(made);
    db(site.data(), site.size());
  }

  LoadedTrace run(const void* argument) {
    ret();
    const TempDir folder;
    jitprobe_session* session = nullptr;
    EXPECT_EQ(jitprobe_session_start((folder / "t.jpt").c_str(), nullptr, &session), JITPROBE_OK);
    EXPECT_TRUE(jitprobe_is_recording());
    EXPECT_EQ(jitprobe_register_code(getCode(), getSize(), "xbyak"), JITPROBE_OK);
    getCode<void (*)(const void*)>()(argument);
    jitprobe_release_code(getCode());
    jitprobe_session_end(session);
    return load_trace(folder / "t.jpt");
  }
};

TEST_F(WithXbyak, RecordsEveryItem) {
  mov(ecx, 0x201);
  mov(edx, 1);
  movq(xmm3, rcx);
  const auto print = [&](const auto& describe) { probe(JITPROBE_PRINT, nullptr, describe); };
  print([&](jitprobe_probe* p) {
    jitprobe_add_text(p, "at ");
    jitprobe_add_register(p, ch.toString());
    jitprobe_add_lanes(p, xmm3.toString(), JITPROBE_U64);
    jitprobe_name_item(p, "pair");
  });
  print([](jitprobe_probe* p) { jitprobe_add_word(p, {"rdi", "rdx", 2, 1, 0}, JITPROBE_U8); });
  print([](jitprobe_probe* p) { jitprobe_add_memory(p, {.base = "rdi"}, 4); });
  print([](jitprobe_probe* p) { jitprobe_add_string(p, {.base = "rdi"}, 16); });
  print([](jitprobe_probe* p) { jitprobe_add_general_registers(p, 0); });
  print([](jitprobe_probe* p) { jitprobe_add_all_registers(p, 0); });
  print([](jitprobe_probe* p) {
    jitprobe_add_register(p, "edx");
    const auto padded = [](void*, uint64_t bits, char* text, size_t capacity) {
      return snprintf(text, capacity, "%0300d", static_cast<int>(bits));
    };
    jitprobe_format_item(p, padded, nullptr, nullptr);
  });
  EXPECT_THAT(texts(run("hello")),
              ElementsAre("at ch:<0x2 2>pair:<513 0>", EndsWith(":<0x6c 108>"),
                          HasSubstr("68656c6c"), EndsWith(":<\"hello\">"), HasSubstr("r15"),
                          HasSubstr("xmm15"), "edx:<" + std::string(299, '0') + "1>"));
}

TEST_F(WithXbyak, ExtendsTheSignOfAnIndexIfAskedTo) {
  mov(edx, -2);
  probe(JITPROBE_SNAPSHOT, "back", [](jitprobe_probe* p) {
    jitprobe_add_word(p, {.base = "rdi", .index = "edx", .signed_index = 1}, JITPROBE_U8);
  });
  EXPECT_EQ(run(&"abc"[2]).events.at(0).value("[rdi+signed(edx)]"), 'a');
}

TEST_F(WithXbyak, RecordsEveryKindWithFilters) {
  const auto plain = [](jitprobe_probe*) {};
  probe(JITPROBE_BEGIN, "slice", plain);
  xor_(ecx, ecx);
  L("loop");
  inc(ecx);
  cmp(ecx, 10);
  probe(JITPROBE_COUNT, "rounds", plain);
  probe(JITPROBE_SNAPSHOT, "late", [](jitprobe_probe* p) {
    jitprobe_add_register(p, "ecx");
    jitprobe_set_condition(p, "ecx", JITPROBE_GREATER, 5);
    jitprobe_set_every(p, 3);
    jitprobe_set_untimed(p);
  });
  jb("loop", T_NEAR);
  probe(JITPROBE_MARK, nullptr, [](jitprobe_probe* p) { jitprobe_set_mark_id(p, 77); });
  probe(JITPROBE_END, "slice", plain);

  const LoadedTrace trace = run(nullptr);
  EXPECT_EQ(trace.counts.at("rounds"), 10);
  ASSERT_EQ(trace.events.size(), 5);
  EXPECT_EQ(trace.events[0].site->kind, ProbeKind::begin);
  EXPECT_EQ(trace.events[1].value("ecx"), 6);
  EXPECT_EQ(trace.events[2].value("ecx"), 9);
  EXPECT_EQ(trace.events[3].site->mark_id, 77);
  EXPECT_EQ(trace.events[4].site->kind, ProbeKind::end);
  EXPECT_EQ(trace.code.back().sites.size(), 5);
}

}  // namespace
}  // namespace jitprobe::test
