#include <gmock/gmock.h>

#include "tests/jit/adapter_test.h"

namespace jitprobe::test {
namespace {

using namespace asmjit::a64;

template <typename Emitter>
void expect_refusal_only_inside() {
  asmjit::CodeHolder code;
  code.init(asmjit::Environment::host());
  Emitter a(&code);
  MacroAssembler masm(a);
  const auto refusal = [&] { return refusal_of([&] { masm.count("c"); }); };
  const asmjit::Label out = a.newLabel();
  EXPECT_EQ(refusal(), "it was not refused");
  a.ldaxr(x1, ptr(x0));
  a.cmp(x1, 0);
  a.b_ne(out);
  EXPECT_THAT(refusal(), testing::HasSubstr("between an exclusive load and its store"));
  ASSERT_EQ(a.stxr(w2, x1, ptr(x0)), asmjit::kErrorOk);
  EXPECT_EQ(refusal(), "it was not refused");
  a.ldxrb(w1, ptr(x0));
  EXPECT_THAT(refusal(), testing::HasSubstr("between an exclusive load and its store"));
  a.clrex(15);
  EXPECT_EQ(refusal(), "it was not refused");
}

TEST(Exclusives, AProbeBetweenALoadAndItsStoreIsRefused) {
  expect_refusal_only_inside<Assembler>();
  expect_refusal_only_inside<Builder>();
}

}  // namespace
}  // namespace jitprobe::test
