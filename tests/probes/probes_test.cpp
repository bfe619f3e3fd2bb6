// Laying out sites, and their definitions in a trace, on a made-up architecture.
#include <gtest/gtest.h>

#include <random>

#include "printer/values.h"
#include "probes/definitions.h"
#include "probes/shape.h"
#include "runtime/format.h"

namespace jitprobe {
namespace {

std::unique_ptr<Shape> lay_out(Probe probe) {
  return lay_out_shape(
      std::move(probe),
      {.checked_name = [](const Register& r) { return "r" + std::to_string(r.id); },
       .general_table = {{.id = 0}, {.bank = RegisterBank::flags}},
       .floating_table = {{.bank = RegisterBank::vector, .size = 16}},
       .flag_names = {"C", "", "Z"}});
}

std::string refusal(Probe probe) {
  try {
    lay_out(std::move(probe));
  } catch (const Exception& error) {
    return error.what();
  }
  return "";
}

std::string refusal_of_item(const Item& item) { return refusal({.items = {item}}); }

std::string refusal_of_condition(uint8_t size, Comparison comparison, int64_t value) {
  return refusal({.condition = Condition{{.size = size}, comparison, value}});
}

SiteDefinition site_with_every_field() {
  const Register vector{.bank = RegisterBank::vector, .size = 32};
  const Address address{.base = Register{.id = 1}, .offset = -8};
  SiteDefinition site =
      lay_out({.kind = ProbeKind::mark,
               .items = {AllRegisters(2),
                         {.kind = ItemKind::value, .reg = vector},
                         {.kind = ItemKind::lanes, .reg = vector, .type = ValueType::f32},
                         {.kind = ItemKind::word, .address = address, .type = ValueType::i16},
                         {.kind = ItemKind::memory, .address = address, .size = 21},
                         {.kind = ItemKind::c_string, .address = address, .size = 5},
                         {.kind = ItemKind::value, .formatter = [](uint64_t) { return ""; }}},
               .mark_source = MarkSource::wasm,
               .condition = Condition{.value = 3},
               .every = 9})
          ->definition;
  site.id = 70'000;
  site.name = std::string("a\0b", 3);
  site.mark_id = UINT32_MAX;
  site.tag = 0;
  site.texts = {"own", ""};
  site.counter = 5;
  return site;
}

TEST(Layout, AnEventOfTwoRegistersTakes32Bytes) {
  const Item reg{.kind = ItemKind::value};
  const auto site = lay_out({.items = {reg, {.text = "costs nothing"}, reg}});
  EXPECT_EQ(format::record_size(true, site->definition.value_bytes), 32U);
}

TEST(Layout, RefusesItemsThatCannotBeCaptured) {
  const auto word_at = [](const Address& address) {
    return refusal_of_item({.kind = ItemKind::word, .address = address});
  };
  EXPECT_EQ(word_at({.index = Register{}, .scale = 3}),
            "can't capture [r0*3]: the scale is 1, 2, 4 or 8");
  EXPECT_EQ(word_at({.base = Register{}, .offset = 1L << 31}),
            "can't capture [r0+2147483648]: the offset has more than 32 bits");
  EXPECT_EQ(refusal_of_item({.kind = ItemKind::memory, .size = 64'984}), "");
  EXPECT_EQ(refusal_of_item({.kind = ItemKind::memory, .size = 64'985}),
            "can't capture [0x0]: a probe stores at most 65000 bytes at each hit");
  const ValueFormatter formatter = [](uint64_t) { return ""; };
  EXPECT_EQ(refusal_of_item({.kind = ItemKind::memory, .formatter = formatter}),
            "a formatter takes a register or a MemWord");
  EXPECT_EQ(refusal_of_item({.kind = ItemKind::value,
                             .reg = {.bank = RegisterBank::vector, .size = 32},
                             .formatter = formatter}),
            "can't format r0: a formatter takes 64 bits");
  EXPECT_EQ(refusal_of_item(AllRegisters(201)), "registers are indented by at most 200");
  EXPECT_EQ(refusal({.items = std::vector<Item>(1001)}),
            "a probe has at most 1000 items and 1048576 bytes of text: split it");
}

TEST(Layout, RefusesProbesThatMakeNoSense) {
  EXPECT_EQ(refusal({.every = 0}), "a probe can't act on one hit in 0");
  EXPECT_EQ(refusal({.kind = ProbeKind::callback}),
            "a callback probe needs a callback, and no other kind takes one");
  EXPECT_EQ(refusal({.kind = ProbeKind::count, .items = {PCRegister()}}),
            "a count or a callback probe takes no items");
  EXPECT_EQ(refusal({.kind = ProbeKind::end, .timed = false}),
            "a slice can't do without timestamps");
  EXPECT_EQ(
      refusal({.condition = Condition{{.bank = RegisterBank::vector}}}),
      "can't test r0: a condition compares a general register, the flags or an integer in memory");
}

TEST(Layout, AConditionsConstantMustMeanWhatItSays) {
  EXPECT_EQ(refusal_of_condition(1, Comparison::equal, 255), "");
  EXPECT_EQ(refusal_of_condition(1, Comparison::equal, -128), "");
  EXPECT_EQ(refusal_of_condition(1, Comparison::less, 127), "");
  EXPECT_EQ(refusal_of_condition(1, Comparison::below, 200), "");
  EXPECT_EQ(refusal_of_condition(1, Comparison::equal, -129),
            "can't compare r0 with -129: it has only 8 bits");
  EXPECT_EQ(refusal_of_condition(1, Comparison::less, 200),
            "can't compare r0 with 200 as signed numbers of 8 bits: make the constant unsigned");
  EXPECT_EQ(lay_out({.condition = Condition{{}, Comparison::below, -1}})->definition.condition,
            "r0 <u 18446744073709551615");
}

TEST(Definitions, ComeBackAsTheyWere) {
  const auto expect_round_trip = [](const auto& definition) {
    EXPECT_TRUE(decode_definition(encode(definition)) == Definition(definition));
  };
  expect_round_trip(site_with_every_field());
  expect_round_trip(SiteDefinition{});
  expect_round_trip(CodeDefinition{1, "f", UINT64_MAX, std::string(300, '\0'), 77, {{2, 279, 21}}});
  expect_round_trip(CodeDefinition{.bytes = "ab", .lines = {{0, "a.c", 7}, {1, "", 0}}});
  expect_round_trip(CodeRelease{3, UINT64_MAX});
  expect_round_trip(LossReport{"why"});
  expect_round_trip(LossReport{});
  expect_round_trip(ShapeDefinition{site_with_every_field()});
  expect_round_trip(SiteOfShape{9, 8, "n", UINT64_MAX, 0, {"a", ""}, 7, 0, 6});
  expect_round_trip(SiteOfShape{});
  expect_round_trip(CounterHandover{4, 3, 0, UINT64_MAX});
}

TEST(Definitions, WhatALaterVersionAddsIsPassedOver) {
  EXPECT_TRUE(decode_definition("\x7a\x02\x08\x01") == Definition());
  EXPECT_TRUE(decode_definition("\x1a\x04\x78\x09\x08\x05") == Definition(CodeRelease{5, 0}));
}

TEST(Definitions, ThoseThatAreCutOffOrReachTooFarAreRefused) {
  const std::string whole = encode(site_with_every_field());
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(decode_definition(whole.substr(0, size)), Exception) << size;
  }
  for (const Field& field :
       {Field{.kind = FieldKind::integer, .offset = 25, .size = 8},
        Field{.kind = FieldKind::integer, .offset = UINT32_MAX, .size = 8},
        Field{.kind = FieldKind::integer, .size = 3},
        Field{.kind = FieldKind::memory, .size = UINT32_MAX - 8},
        Field{.kind = FieldKind::lanes, .size = 12}, Field{.kind = static_cast<FieldKind>(99)}}) {
    const SiteDefinition site{.fields = {field}, .value_bytes = 32};
    EXPECT_THROW(decode_definition(encode(site)), Exception);
  }
  EXPECT_THROW(decode_definition(encode(CodeDefinition{.bytes = "ab", .sites = {{1, 1, 2}}})),
               Exception);
}

TEST(Definitions, DamageIsRefusedOrLeavesOneThatCanBePrinted) {
  std::mt19937 random(1);
  const std::string whole = encode(site_with_every_field());
  int refused = 0;
  int printed = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string bytes = whole;
    for (int n = 0; n <= i % 3; ++n) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      const Definition definition = decode_definition(bytes);
      const auto* site = std::get_if<SiteDefinition>(&definition);
      if (site == nullptr) continue;
      std::vector<std::byte> values(site->value_bytes);
      for (std::byte& value : values) value = static_cast<std::byte>(random());
      for (const Field& field : site->fields) {
        ASSERT_LE(uint64_t{field.offset} + field.stored_size(), values.size());
      }
      std::string text;
      append_items(text, *site, values);
      ++printed;
    } catch (const Exception&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
  EXPECT_GT(printed, 500);
}

}  // namespace
}  // namespace jitprobe
