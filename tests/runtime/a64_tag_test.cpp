// A load ignores the top byte of an address, where a JIT may keep a tag. The kernel does not.
#include <gmock/gmock.h>
#include <jitprobe/session.h>

#include "tests/runtime/loop.h"
#include "tests/runtime/runtime_test.h"

namespace jitprobe::test {
namespace {

using TaggedPointer = RuntimeTest;

TEST_F(TaggedPointer, IsReadWithARecordingAndWithout) {
  const auto tagged = reinterpret_cast<intptr_t>("behind a tag") | int64_t{0x5a} << 56;
  const Loop loop(
      {{.kind = ProbeKind::print,
        .items = {{.kind = ItemKind::c_string, .address = {.offset = tagged}, .size = 32}}}});
  testing::internal::CaptureStderr();
  loop.run(1);
  const std::string printed = testing::internal::GetCapturedStderr();
  {
    const Session session(path);
    loop.run(1);
  }
  EXPECT_THAT(printed, testing::HasSubstr("behind a tag"));
  EXPECT_EQ(load_sound_trace().events.at(0).text(), printed);
}

}  // namespace
}  // namespace jitprobe::test
