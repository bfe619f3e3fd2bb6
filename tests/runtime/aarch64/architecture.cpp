#include "tests/runtime/architecture.h"

namespace jitprobe::test::architecture {

uint8_t first_argument() { return 0; }

std::vector<uint8_t> loop_around(std::vector<uint8_t> body) {
  const auto append = [&](uint32_t instruction) {
    for (int shift = 0; shift < 32; shift += 8) body.push_back(instruction >> shift);
  };
  append(0x91000400);  // add x0, x0, 1
  append(0xeb01001f);  // cmp x0, x1
  append(0x54000040);  // b.eq end
  const auto to_start = -static_cast<uint32_t>(body.size() / 4);
  append(0x14000000 | (to_start & 0x03ffffff));  // b start
  append(0xd65f03c0);                            // end: ret
  return body;
}

}  // namespace jitprobe::test::architecture
