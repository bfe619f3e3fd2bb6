#include "tests/fuzz/seeds.h"
#include "tests/wasm_markers/module_builder.h"
#include "wasm_markers/instrument/instrument.h"

namespace jitprobe::fuzz {

using namespace test;

Seeds wasm_seeds() {
  // A loop with a branch table and a return; a try_table, a vector and a tail call.
  const std::string loop = bytes(
      {1, 1, 0x7f, 3, 0x40, 0x20, 0, 4, 0x40, 0x0f, 5, 0x41, 1, 0x0e, 1, 1, 2, 0x0b, 0x0b, 0x0b});
  const std::string throws = bytes({0, 0x1f, 0x40, 1, 2,    0,    0x41, 0,    0xfd, 0,   0,
                                    0, 0x1a, 0x0b, 6, 0x40, 0x19, 0x0b, 0x12, 0,    0x0b});
  const std::string names = section(0, sized("name") + section(1, bytes({1, 1}) + sized("run")));
  const std::string hints =
      section(0, sized("metadata.code.branch_hint") + bytes({1, 1, 1, 7, 1, 0}));
  const std::string plain =
      ModuleParts{{loop, throws, bytes({0, 1, 0x0b})}, 1, hints, names}.build();

  const std::string imports =
      bytes({4, 0, 0, 1, 0x70, 0, 1, 0, 0, 2, 1, 1, 2, 0, 0, 3, 0x7f, 0, 0, 0, 4, 0, 0});
  const std::string declarations =
      preamble() +
      section(1, bytes({2, 0x60, 0, 0, 0x4e, 2, 0x5f, 1, 0x7f, 1, 0x60, 1, 0x7f, 2, 0x7f, 0x7e})) +
      section(2, imports) + section(3, bytes({2, 0, 2})) + section(4, bytes({1, 0x70, 0, 1})) +
      section(13, bytes({1, 0, 0})) + section(6, bytes({1, 0x7f, 0, 0x41, 0, 0x0b})) +
      section(8, bytes({0})) + section(9, bytes({1, 3, 0, 1, 0})) +
      section(10, bytes({2}) + sized(loop) + sized(bytes({0, 0x41, 0, 0x42, 0, 0x0b}))) +
      section(0, sized(".debug_info"));

  Seeds seeds = {plain, declarations};
  for (const auto form : {wasm::MarkForm::calls, wasm::MarkForm::metadata}) {
    const auto marked = wasm::instrument(span_of(plain), {.functions = {"*"}, .form = form}).module;
    seeds.emplace_back(marked.begin(), marked.end());
  }
  return seeds;
}

}  // namespace jitprobe::fuzz
