#include "jit/orc/sites.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <numeric>
#include <optional>

#include "jit/orc/architecture.h"
#include "jit/orc/names.h"
#include "jit/orc/plan.h"

namespace jitprobe::orc {
namespace {

/// A JIT that was not attached reports this name as an unresolved symbol.
constexpr const char* kPlaceholder = "jitprobe.probe.needs.jitprobe::orc::attach";
/// In hexadecimal, since bitcode ends an attribute at a NUL.
constexpr const char* kPlanAttribute = "jitprobe-plan";

/// Wider vectors are captured in parts, since a stack map takes only what fits a register.
constexpr uint32_t kVectorBytes = 16;

std::optional<ValueType> lane_type(const llvm::Type& type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(&type);
  if (vector == nullptr || vector->getPrimitiveSizeInBits() % (8 * kVectorBytes) != 0) return {};
  const llvm::Type& lane = *vector->getElementType();
  if (lane.isFloatTy()) return ValueType::f32;
  if (lane.isDoubleTy()) return ValueType::f64;
  for (const ValueType integer : {ValueType::i8, ValueType::i16, ValueType::i32, ValueType::i64}) {
    if (lane.isIntegerTy(8 * size_of(integer))) return integer;
  }
  return {};
}

std::string name_of(const Operand& operand, size_t index) {
  if (!operand.item.text.empty()) return operand.item.text;
  const std::string name =
      operand.value->hasName() ? operand.value->getName().str() : fmt::format("item{}", index);
  return operand.item.kind == ItemKind::value ? name : fmt::format("[{}]", name);
}

void check_operand(const Operand& operand, size_t index) {
  const Item& item = operand.item;
  if (item.formatter) throw Exception("a probe in IR takes no formatter");
  if (item.kind == ItemKind::text) return;
  if (operand.is_registers) {
    if (item.kind < ItemKind::word && !item.reg.spill && !item.reg.virtual_id) return;
    throw Exception("a probe in IR reads memory through orc::word, orc::memory or orc::c_string");
  }
  if (operand.value == nullptr) {
    throw Exception(fmt::format("can't capture item {}: its llvm::Value is null", index));
  }
  const llvm::Type& type = *operand.value->getType();
  const bool is_value = item.kind == ItemKind::value;
  if (is_value ? IrProbe::is_scalar(*operand.value) || lane_type(type) : type.isPointerTy()) return;
  std::string type_name;
  llvm::raw_string_ostream(type_name) << type;
  throw Exception(fmt::format(
      "can't capture {} of type {}: {}", name_of(operand, index), type_name,
      is_value ? "a probe takes integers of up to 64 bits, pointers, floats, doubles, and vectors "
                 "of such numbers in multiples of 128 bits. Convert it, or capture its parts"
               : "memory is read at a pointer"));
}

/// Throws before any IR is made.
void check(Probe probe, const std::vector<Operand>& operands) {
  for (size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = operands[index];
    check_operand(operand, index);
    probe.items.push_back(operand.item);
  }
  check_probe(std::move(probe));
}

/// A stack map would give no place for these, but a number or a sum.
bool needs_register(const llvm::Value& value) {
  if (!value.getType()->isIntOrPtrTy()) return false;
  const llvm::Value* origin = &value;
  if (const auto* cast = llvm::dyn_cast<llvm::PtrToIntInst>(origin)) origin = cast->getOperand(0);
  origin = origin->stripPointerCasts();
  const auto* argument = llvm::dyn_cast<llvm::Argument>(origin);
  return llvm::isa<llvm::ConstantData, llvm::AllocaInst>(origin) ||
         (argument != nullptr && argument->hasPassPointeeByValueCopyAttr());
}

llvm::Value* in_register(llvm::IRBuilderBase& builder, llvm::Value* value) {
  if (llvm::isa<llvm::UndefValue>(value)) value = llvm::Constant::getNullValue(value->getType());
  if (!needs_register(*value)) return value;
  auto* type = llvm::FunctionType::get(value->getType(), {value->getType()}, false);
  return builder.CreateCall(llvm::InlineAsm::get(type, "", "=r,0", false), {value});
}

llvm::Value* in_frame(llvm::IRBuilderBase& builder, llvm::Value* value) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::Value* slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(value->getType());
  builder.CreateStore(value, slot);
  return slot;
}

}  // namespace

bool IrProbe::is_scalar(const llvm::Value& value) {
  const llvm::Type& type = *value.getType();
  if (type.isIntegerTy()) return type.getIntegerBitWidth() <= 64;
  return (type.isPointerTy() && !value.isSwiftError()) || type.isFloatTy() || type.isDoubleTy();
}

void IrProbe::add_value(llvm::IRBuilderBase& builder, llvm::Value* value, const std::string& name) {
  const auto add = [&](llvm::Value* captured, Item item) {
    values.push_back(captured);
    plan.items.push_back(std::move(item));
  };
  const Register vector = unplaced(RegisterBank::vector, kVectorBytes);
  const llvm::BasicBlock& block = *builder.GetInsertBlock();
  llvm::Type* type = value->getType();

  if (const std::optional<ValueType> lane = lane_type(*type)) {
    const size_t parts = type->getPrimitiveSizeInBits() / (8 * kVectorBytes);
    std::vector<int> lanes(kVectorBytes / size_of(*lane));
    for (size_t part = 0; part < parts; ++part) {
      std::iota(lanes.begin(), lanes.end(), part * lanes.size());
      add(parts == 1 ? value : builder.CreateShuffleVector(value, lanes),
          {.kind = ItemKind::lanes,
           .text = parts == 1 ? name : fmt::format("{}[{}..{}]", name, lanes[0], lanes.back()),
           .reg = vector,
           .type = *lane});
    }
  } else if (type->isFloatingPointTy()) {
    // Widening a float could raise a floating-point exception.
    add(value, {.kind = ItemKind::value,
                .text = name,
                .reg = type->isFloatTy() ? unplaced(RegisterBank::vector, sizeof(float)) : vector});
  } else {
    const uint64_t own_bits = block.getModule()->getDataLayout().getTypeSizeInBits(type);
    const uint64_t bits = std::bit_ceil(std::max<uint64_t>(own_bits, 8));
    add(bits == own_bits ? value : builder.CreateZExt(value, builder.getIntNTy(bits)),
        {.kind = ItemKind::value, .text = name, .reg = unplaced(RegisterBank::general, bits / 8)});
  }
}

void Probes::insert(ProbeKind kind, std::string name, uint32_t mark_id,
                    const std::vector<Operand>& operands) const {
  llvm::IRBuilderBase& builder = *builder_;
  llvm::BasicBlock* block = builder.GetInsertBlock();
  if (block == nullptr || block->getParent() == nullptr || block->getModule() == nullptr) {
    throw Exception("can't insert a probe: set the builder to a block of a function in a module");
  }
  IrProbe probe{.plan = {.kind = kind, .name = std::move(name), .mark_id = mark_id}};
  check(probe.plan, operands);

  // All that an optimizer must assume: the probe has an effect, and reads what it was asked to.
  auto effects = llvm::MemoryEffects::inaccessibleMemOnly();
  for (size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = operands[index];
    if (operand.item.kind == ItemKind::text || operand.is_registers) {
      probe.plan.items.push_back(operand.item);
    } else if (operand.item.kind == ItemKind::value) {
      probe.add_value(builder, operand.value, name_of(operand, index));
    } else {
      Item& item = probe.plan.items.emplace_back(operand.item);
      item.text = name_of(operand, index);
      item.address = {.base = unplaced()};
      probe.values.push_back(operand.value);
      effects |= llvm::MemoryEffects::readOnly();
    }
  }
  llvm::CallInst* call =
      builder.CreateCall(block->getModule()->getOrInsertFunction(
                             kPlaceholder, llvm::FunctionType::get(builder.getVoidTy(), true)),
                         probe.values);
  call->addFnAttr(llvm::Attribute::get(builder.getContext(), kPlanAttribute,
                                       llvm::toHex(encode_plan(probe.plan))));
  call->addFnAttr(llvm::Attribute::WillReturn);
  call->setDoesNotThrow();
  call->setMemoryEffects(effects);
}

bool can_hold_sites(const llvm::Function& function) {
  const llvm::CallingConv::ID convention = function.getCallingConv();
  if (function.hasFnAttribute(llvm::Attribute::Naked)) return false;
  const auto passes_frame_pointer = [](llvm::CallingConv::ID id) {
    return id == llvm::CallingConv::GHC || id == llvm::CallingConv::HiPE;
  };
  return !passes_frame_pointer(convention) &&
         llvm::none_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           if (call == nullptr) return false;
           const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand());
           return assembly != nullptr
                      ? architecture::takes_frame_pointer(assembly->getConstraintString())
                      : passes_frame_pointer(call->getCallingConv());
         });
}

void SiteWriter::insert(llvm::IRBuilderBase& builder, const IrProbe& probe) {
  insert(builder, encode_plan(probe.plan), probe.values);
}

// With anyregcc, the patchpoint preserves the registers. As live values, not arguments, the values
// stay wherever they are.
void SiteWriter::insert(llvm::IRBuilderBase& builder, std::string_view plan,
                        const std::vector<llvm::Value*>& values) {
  llvm::SmallVector<llvm::Value*, 16> operands = {
      builder.getInt64(kPatchpointTag << 32 | add_plan(plan)),
      builder.getInt32(jitprobe_site_size()), llvm::ConstantPointerNull::get(builder.getPtrTy()),
      builder.getInt32(0)};
  for (size_t index = 0; index < values.size(); ++index) {
    operands.push_back(index < kMostValuesInPlace ? in_register(builder, values[index])
                                                  : in_frame(builder, values[index]));
  }
  llvm::CallInst* call = builder.CreateCall(
      llvm::Intrinsic::getDeclaration(module_, llvm::Intrinsic::experimental_patchpoint_void),
      operands);
  call->setCallingConv(llvm::CallingConv::AnyReg);
  call->setDoesNotThrow();
}

size_t SiteWriter::add_plan(std::string_view plan) {
  plans_ += plan;
  return plans_.size() - plan.size();
}

void SiteWriter::replace_placeholders() {
  llvm::Function* placeholder = module_->getFunction(kPlaceholder);
  if (placeholder == nullptr) return;
  llvm::SmallPtrSet<llvm::Function*, 16> checked;
  for (llvm::User* user : llvm::make_early_inc_range(placeholder->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr) continue;
    llvm::Function* function = call->getFunction();
    if (checked.insert(function).second && !can_hold_sites(*function)) {
      throw Exception(
          fmt::format("{} can't have a frame pointer, which a probe needs: move the "
                      "probe to another function",
                      display_name(function->getName())));
    }
    llvm::IRBuilder<> builder(call);
    insert(builder, llvm::fromHex(call->getFnAttr(kPlanAttribute).getValueAsString()),
           {call->arg_begin(), call->arg_end()});
    call->eraseFromParent();
  }
}

void SiteWriter::finish() {
  if (plans_.empty()) return;
  llvm::Constant* bytes = llvm::ConstantDataArray::getString(module_->getContext(), plans_, false);
  auto* plans = new llvm::GlobalVariable(
      *module_, bytes->getType(), true, llvm::GlobalValue::PrivateLinkage, bytes, "jitprobe.plans");
  plans->setSection(kPlanSection);
}

}  // namespace jitprobe::orc
