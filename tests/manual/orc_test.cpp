// The manual's samples for LLVM ORC.
#include <gmock/gmock.h>
#include <jitprobe/orc.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/TargetSelect.h>

#include "tests/manual/sample_test.h"

namespace jitprobe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;
using Manual = SampleTest;

TEST_F(Manual, ProbesInIr) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const auto jit = llvm::cantFail(llvm::orc::LLJITBuilder().create());
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = std::make_unique<llvm::Module>("sample", *context);
  llvm::IRBuilder<> builder(*context);
  auto* type = llvm::FunctionType::get(
      builder.getVoidTy(), {builder.getInt64Ty(), builder.getPtrTy(), builder.getPtrTy()}, false);
  auto* query = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "query_1", *module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(*context, "entry", query));
  llvm::Value* index = query->getArg(0);
  llvm::Value* column = query->getArg(1);
  llvm::Value* key = query->getArg(2);
  index->setName("index");
  {
#include "orc/llvm-orc.inc"
#include "orc/probes-in-ir.inc"
    builder.CreateRetVoid();
    llvm::cantFail(jit->addIRModule({std::move(module), std::move(context)}));
    const double price = 2.5;
    llvm::cantFail(jit->lookup("query_1"))
        .toPtr<void(long, const double*, const char*)>()(3, &price, "tea");
  }
  EXPECT_THAT(events(), ElementsAre(StartsWith("query_1: index:<0x3 3>"), ": row index:<0x3 3>\n",
                                    MatchesRegex("match: .*:<0x4004000000000000 2.5> .*\"tea\">"),
                                    "START_scan: ", HasSubstr("cpu: {"), StartsWith("query_1:")));
  EXPECT_EQ(load_trace("run.jpt").counts.at("miss"), 1);
}

}  // namespace
}  // namespace jitprobe::test
