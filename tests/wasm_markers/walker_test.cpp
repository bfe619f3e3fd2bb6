// The reader and the walker, against wabt's and Binaryen's own decoding.
#include "wasm_markers/walker.h"

#include <gmock/gmock.h>
#include <jitprobe/exception.h>

#include <cstdlib>
#include <map>
#include <random>
#include <regex>
#include <sstream>

#include "tests/support/command.h"
#include "tests/support/temp_dir.h"
#include "tests/wasm_markers/module_builder.h"
#include "wasm_markers/module.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Listing = std::map<size_t, std::string>;

Listing walk(const std::string& file) {
  const wasm::Module module = wasm::read_module(span_of(file));
  Listing listing;
  for (const auto& function : std::span(module.functions).subspan(module.imported_functions)) {
    for (wasm::Walker walker(function.code()); !walker.done();) {
      const wasm::Instruction instruction = walker.next();
      listing[instruction.offset] = wasm::mnemonic(instruction.opcode);
    }
  }
  return listing;
}

std::string error_of(const std::string& file) try {
  walk(file);
  return "";
} catch (const Exception& error) {
  return error.what();
}

std::string with_body(const std::string& body) { return ModuleParts{.bodies = {body}}.build(); }

std::vector<wasm::Opcode> all_opcodes() {
  std::vector<wasm::Opcode> opcodes;
  for (const wasm::Opcode base : {0U, 0xfb0000U, 0xfc0000U, 0xfd0000U, 0xfe0000U}) {
    for (wasm::Opcode opcode = base; opcode < base + wasm::kOpcodesPerPrefix; ++opcode) {
      if (!wasm::mnemonic(opcode).empty()) opcodes.push_back(opcode);
    }
  }
  return opcodes;
}

bool is_relaxed(wasm::Opcode opcode) { return opcode >= 0xfd0100 && opcode < 0xfe0000; }

/// Debian 12's wabt lacks these, or has them as drafts. Binaryen judges them.
bool is_new(wasm::Opcode opcode) {
  return opcode == 0x0a || opcode == 0x14 || opcode == 0x15 || opcode == 0x1c || opcode == 0x1f ||
         opcode == 0xd0 || (opcode >= 0xd3 && opcode < 0xfc0000) || is_relaxed(opcode);
}

/// Zeros follow the opcode. Those that are not its immediates are `unreachable`.
std::string body_around(wasm::Opcode opcode) {
  const std::string name = wasm::mnemonic(opcode);
  const std::string encoded =
      opcode > 0xff ? bytes({static_cast<uint8_t>(opcode >> 16)}) + leb(opcode & 0xfff)
                    : bytes({static_cast<uint8_t>(opcode)});
  size_t ends = 2;
  if (name == "block" || name == "loop" || name == "if" || name == "try") ++ends;
  if (name == "end" || name == "delegate") --ends;
  return bytes({0, 0x06, 0x40}) + encoded + std::string(18, 0) + std::string(ends, 0x0b);
}

TEST(Walker, AgreesWithWabtOnEveryNameAndSize) {
  ModuleParts parts = {.before_code = section(12, leb(0))};
  for (const wasm::Opcode opcode : all_opcodes()) {
    if (!is_new(opcode)) parts.bodies.push_back(body_around(opcode));
  }
  const TempDir dir;
  write_bytes(dir / "m.wasm", parts.build());
  const CommandResult dumped = run_command({"wasm-objdump", "-d", dir / "m.wasm"});
  ASSERT_EQ(dumped.status, 0) << dumped.err;
  Listing expected;
  std::istringstream lines(dumped.out);
  for (std::string line, name; std::getline(lines, line);) {
    const size_t bar = line.find('|');
    if (bar != std::string::npos && std::istringstream(line.substr(bar + 1)) >> name) {
      expected[std::stoul(line, nullptr, 16)] = name;
    }
  }
  Listing walked = walk(parts.build());
  EXPECT_EQ(walked.size(), expected.size());
  for (const auto& [offset, name] : expected) EXPECT_EQ(walked[offset], name) << offset;
}

TEST(Walker, KnowsAsManyInstructionsAsTheSpecifications) {
  std::map<uint32_t, int> counts;
  for (const wasm::Opcode opcode : all_opcodes()) ++counts[opcode >> 16];
  EXPECT_EQ(counts[0xfb], 31);
  EXPECT_EQ(counts[0xfc], 18);
  EXPECT_EQ(counts[0xfd], 236 + 20);
  EXPECT_EQ(counts[0xfe], 67);
}

constexpr const char* kNewInstructions = R"(
  (drop (struct.new $s (local.get $i))) (drop (struct.new_default $s))
  (drop (struct.get $t 0 (local.get $t))) (drop (struct.get_s $s 0 (local.get $s)))
  (drop (struct.get_u $s 0 (local.get $s))) (struct.set $s 0 (local.get $s) (local.get $i))
  (drop (array.new $a (local.get $i) (local.get $i))) (drop (array.new_default $a (local.get $i)))
  (drop (array.new_fixed $a 0)) (drop (array.new_data $a $d (local.get $i) (local.get $i)))
  (drop (array.new_elem $r $e (local.get $i) (local.get $i)))
  (drop (array.get $r (local.get $r) (local.get $i)))
  (drop (array.get_s $a (local.get $a) (local.get $i)))
  (drop (array.get_u $a (local.get $a) (local.get $i)))
  (array.set $a (local.get $a) (local.get $i) (local.get $i)) (drop (array.len (local.get $a)))
  (array.fill $a (local.get $a) (local.get $i) (local.get $i) (local.get $i))
  (array.copy $a $a (local.get $a) (local.get $i) (local.get $a) (local.get $i) (local.get $i))
  (array.init_data $a $d (local.get $a) (local.get $i) (local.get $i) (local.get $i))
  (array.init_elem $r $e (local.get $r) (local.get $i) (local.get $i) (local.get $i))
  (drop (ref.test (ref $s) (local.get $y))) (drop (ref.test (ref null i31) (local.get $y)))
  (drop (ref.cast (ref $s) (local.get $y))) (drop (ref.cast (ref null i31) (local.get $y)))
  (drop (extern.convert_any (local.get $y))) (drop (any.convert_extern (local.get $x)))
  (drop (ref.i31 (local.get $i))) (drop (i31.get_s (local.get $n))) (drop (i31.get_u (local.get $n)))
  (drop (ref.null none)) (drop (ref.eq (local.get $n) (local.get $n)))
  (drop (ref.as_non_null (local.get $y))) (call_ref $f (local.get $f))
  (drop (select (result (ref null $s)) (local.get $s) (local.get $s) (local.get $i)))
  (drop (i64.load $wide offset=0x123456789 (local.get $l)))
  (drop (block $b (result anyref) (br_on_cast $b anyref (ref $s) (local.get $y))))
  (drop (block $b (result anyref) (br_on_cast_fail $b anyref (ref $s) (local.get $y))))
  (drop (block $b (result anyref) (br_on_non_null $b (local.get $y)) (local.get $y)))
  (block $b (drop (br_on_null $b (local.get $y))))
  (block $b (try_table (catch $tag $b) (catch_all $b) (drop (local.get $i))))
  (if (local.get $i) (then (throw_ref (local.get $z))))
  (return_call_ref $f (local.get $f))
)";

/// The instructions under test, which a folded text has in the same order as the binary.
std::vector<std::string> subjects(const std::vector<std::string>& words) {
  std::vector<std::string> known;
  for (const wasm::Opcode opcode : all_opcodes()) {
    if (is_new(opcode)) known.push_back(wasm::mnemonic(opcode));
  }
  std::vector<std::string> found;
  for (const std::string& word : words) {
    if (std::ranges::find(known, word) != known.end()) found.push_back(word);
  }
  for (const std::string& name : known) EXPECT_THAT(found, testing::Contains(name));
  return found;
}

TEST(Walker, AgreesWithBinaryenOnTheNewInstructions) {
  const char* wasm_opt = std::getenv("JITPROBE_WASM_OPT");
  if (wasm_opt == nullptr) GTEST_SKIP() << "./dev test installs Binaryen 121";
  std::string code;
  for (const wasm::Opcode opcode : all_opcodes()) {
    if (!is_relaxed(opcode)) continue;
    code += "(drop (" + wasm::mnemonic(opcode) + " (local.get $v)";
    const uint32_t number = opcode & 0xff;
    if (number == 0 || number > 4) code += " (local.get $v)";
    if ((number > 4 && number < 0x0d) || number == 0x13) code += " (local.get $v)";
    code += "))\n";
  }
  code += kNewInstructions;
  // Binaryen 121 spells these as a draft did.
  const std::string spelt = std::regex_replace(code, std::regex("relaxed_(laneselect|dot)"), "$1");
  const TempDir dir;
  write_bytes(dir / "m.wat", R"((module
    (rec (type $s (sub (struct (field (mut i8))))) (type $t (struct (field f64))))
    (type $a (array (mut i8))) (type $r (array (mut funcref))) (type $f (func))
    (memory 1) (memory $wide i64 1) (tag $tag) (data $d "") (elem $e func)
    (func (local $i i32) (local $l i64) (local $v v128) (local $y anyref) (local $x externref)
      (local $n i31ref) (local $z exnref) (local $s (ref null $s)) (local $t (ref null $t))
      (local $a (ref null $a)) (local $r (ref null $r)) (local $f (ref null $f))
  )" + spelt + "))");
  const CommandResult made = run_command({wasm_opt, "-all", "m.wat", "-o", "m.wasm"}, dir.path());
  ASSERT_EQ(made.status, 0) << made.err;

  std::vector<std::string> walked;
  for (const auto& [offset, name] : walk(read_bytes(dir / "m.wasm"))) walked.push_back(name);
  std::ranges::replace_if(code, [](char c) { return c == '(' || c == ')'; }, ' ');
  std::istringstream text(code);
  EXPECT_EQ(subjects(walked), subjects({std::istream_iterator<std::string>(text), {}}));
}

TEST(Walker, GivesDepthsAndLabels) {
  // block, try, br_table 0 1 2, delegate 1, end, end
  const std::string code = bytes({2, 0x40, 6, 0x40, 0x0e, 2, 0, 0x81, 0, 2, 0x18, 1, 0x0b, 0x0b});
  std::vector<uint32_t> depths;
  std::vector<std::tuple<size_t, uint32_t, uint32_t>> labels;
  for (wasm::Walker walker{wasm::Reader(span_of(code))}; !walker.done();) {
    depths.push_back(walker.next().depth);
    for (const auto& [offset, size, value] : walker.labels())
      labels.emplace_back(offset, size, value);
  }
  EXPECT_THAT(depths, ElementsAre(0, 1, 2, 1, 0, 0));
  EXPECT_THAT(labels, ElementsAre(std::tuple(6, 1, 0), std::tuple(7, 2, 1), std::tuple(9, 1, 2),
                                  std::tuple(11, 1, 1)));
}

TEST(Module, NamesFunctionsByNameSectionThenByExportOrImport) {
  const std::string names = sized("name") + section(1, bytes({1, 2}) + sized("real"));
  const std::string file = ModuleParts{.bodies = {bytes({0, 0x0b}), bytes({1, 3, 0x7f, 0x0b})},
                                       .imports = 1,
                                       .behind_code = section(0, names + bytes({2, 99}))}
                               .build();
  const wasm::Module module = wasm::read_module(span_of(file));
  ASSERT_EQ(module.functions.size(), 3);
  EXPECT_EQ(module.functions[0].name, "f");
  EXPECT_EQ(module.functions[1].name, "f0");
  EXPECT_EQ(module.functions[2].name, "real");
  EXPECT_EQ(module.functions[2].local_count, 3);
  EXPECT_EQ(module.functions[2].locals_size, 3);
}

TEST(Module, NamesTheCauseAndTheOffset) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {"(module)", ".wat"},
      {"\xef\xbb\xbf\r\n;; a comment", ".wat"},
      {bytes({0x1f, 0x8b, 8}), "gzip"},
      {"<!DOCTYPE html>", "not a WebAssembly module"},
      {bytes({0, 'a', 's', 'm', 0x0d, 0, 1, 0}), "component"},
      {bytes({0, 'a', 's', 'm', 2, 0, 0, 0}), "version"},
      {preamble().substr(0, 6), "cut off"},
      {preamble() + bytes({1, 9, 0}), "section at offset 0x8 has only 1 of its 9 bytes"},
      {preamble() + section(1, leb(UINT32_MAX)), "claims 4294967295 entries"},
      {preamble() + section(2, leb(0)) + section(1, leb(0)), "out of order"},
      {preamble() + section(3, bytes({1, 0})), "type 0 at offset 0xb does not exist"},
      {with_body(bytes({0, 0x27, 0x0b})), "instruction 0x27"},
      {with_body(bytes({0, 0xfd, 0xff, 0x7f, 0x0b})), "instruction 0xfd 0x3fff"},
      {with_body(bytes({0, 0x0c, 1, 0x0b})), "names no block"},
      {with_body(bytes({0, 0x05, 0x0b})), "in no block"},
      {with_body(bytes({0, 0x01})), "lacks an `end`"},
      {with_body(bytes({0, 0x0b, 0x01})), "follows its function's end"},
  };
  for (const auto& [file, cause] : cases) {
    EXPECT_THAT(error_of(file), testing::AllOf(HasSubstr(cause), HasSubstr("offset 0x")));
  }
}

TEST(Module, ReadsOrRefusesEveryDamagedModule) {
  ModuleParts parts = {.imports = 2};
  const std::vector<wasm::Opcode> opcodes = all_opcodes();
  for (size_t i = 0; i < opcodes.size(); i += 40) parts.bodies.push_back(body_around(opcodes[i]));
  const std::string whole = parts.build();
  ASSERT_EQ(error_of(whole), "");
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases in every run
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string file = whole;
    for (int i = 0; i < 2; ++i) file[random() % file.size()] = static_cast<char>(random());
    const std::string error = error_of(file);
    if (error.empty()) continue;
    ++refused;
    EXPECT_THAT(error, HasSubstr("offset 0x"));
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace jitprobe::test
