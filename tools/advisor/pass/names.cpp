#include "names.hpp"

#include "source.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

namespace advisor {
namespace {

constexpr unsigned most_steps = 24;

bool is_pointer(const llvm::DIType& type) {
  const llvm::dwarf::Tag tag = type.getTag();
  return tag == llvm::dwarf::DW_TAG_pointer_type || tag == llvm::dwarf::DW_TAG_reference_type ||
         tag == llvm::dwarf::DW_TAG_rvalue_reference_type;
}

/// Without typedefs and qualifiers.
const llvm::DIType* bare(const llvm::DIType* type) {
  while (llvm::isa_and_nonnull<llvm::DIDerivedType>(type) && !is_pointer(*type)) {
    type = llvm::cast<llvm::DIDerivedType>(type)->getBaseType();
  }
  return type;
}

const llvm::DIDerivedType* field_at(const llvm::DICompositeType& record, std::uint64_t bit) {
  const llvm::DIDerivedType* found = nullptr;
  for (const llvm::DINode* const element : record.getElements()) {
    const auto* const field = llvm::dyn_cast<llvm::DIDerivedType>(element);
    if (field == nullptr || field->isStaticMember() || bare(field) == nullptr) continue;
    const std::uint64_t start = field->getOffsetInBits();
    const std::uint64_t size = std::max(field->getSizeInBits(), bare(field)->getSizeInBits());
    const bool holds_bit = start <= bit && bit < start + size;
    // An empty base has the address of the first real field.
    if (holds_bit && (found == nullptr || size > bare(found)->getSizeInBits())) found = field;
  }
  return found;
}

unsigned inlining_depth(const llvm::DILocation* place) {
  unsigned depth = 0;
  for (; place != nullptr && place->getInlinedAt() != nullptr; place = place->getInlinedAt()) ++depth;
  return depth;
}

bool is_the_users(const llvm::DILocalVariable& declared) {
  const llvm::DISubprogram* const function = declared.getScope()->getSubprogram();
  const llvm::StringRef name = declared.getName();
  return !name.empty() && !name.starts_with("__") && !name.starts_with(".") && !is_system_file(function->getFile());
}

unsigned depth_of(const llvm::DbgVariableRecord& record) { return inlining_depth(record.getDebugLoc().get()); }

/// As a pointer is that is swapped with another, or chosen by the step's parity.
bool is_one_of_several_arrays(const llvm::Value* pointer) {
  if (!llvm::isa<llvm::PHINode, llvm::SelectInst>(pointer)) return false;
  const auto is_step_of_a_cursor = [pointer](const llvm::Value* next) {
    return llvm::isa<llvm::GEPOperator>(next) && llvm::getUnderlyingObject(next) == pointer;
  };
  if (llvm::any_of(llvm::cast<llvm::User>(pointer)->operand_values(), is_step_of_a_cursor)) return false;
  llvm::SmallVector<const llvm::Value*, 4> arrays;
  llvm::getUnderlyingObjects(pointer, arrays, nullptr, most_steps);
  return llvm::count_if(arrays, [](const llvm::Value* each) { return !llvm::isa<llvm::ConstantData>(each); }) > 1;
}

}  // namespace

variable_names::variable_names(llvm::Function& function, const llvm::DominatorTree& dominators)
    : layout_(function.getParent()->getDataLayout()), dominators_(dominators) {
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const assignment& made : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      if (!is_the_users(*made.getVariable())) continue;
      by_variable_[llvm::DebugVariable(&made)].push_back(&made);
      const llvm::Value* const value = made.getNumVariableLocationOps() == 1 ? made.getVariableLocationOp(0) : nullptr;
      if (value != nullptr && !llvm::isa<llvm::ConstantData>(value)) by_value_[value].push_back(&made);
    }
  }
}

/// On every path.
bool variable_names::precedes(const assignment& made, const llvm::Instruction& where) const {
  if (made.getParent() != where.getParent()) return dominators_.dominates(made.getParent(), where.getParent());
  return !where.comesBefore(made.getInstruction());
}

bool variable_names::holds_at(const assignment& made, const llvm::Instruction& where) const {
  const assignment* latest = nullptr;
  for (const assignment* const each : by_variable_.at(llvm::DebugVariable(&made))) {
    if (precedes(*each, where) && (latest == nullptr || precedes(*latest, *each->getInstruction()))) latest = each;
  }
  return latest == &made;
}

/// Goes down to the field at the place's offset. The fields of the system's types stay out of the name.
variable_names::place variable_names::member_at(place outer) {
  while (const auto* const record = llvm::dyn_cast_or_null<llvm::DICompositeType>(bare(outer.type))) {
    const auto size = static_cast<std::int64_t>(record->getSizeInBits() / 8);
    if (record->getTag() == llvm::dwarf::DW_TAG_array_type) {
      outer.type = record->getBaseType();
      continue;
    }
    if (size == 0) break;
    const auto offset = static_cast<std::uint64_t>((outer.offset % size + size) % size);
    const llvm::DIDerivedType* const field = field_at(*record, 8 * offset);
    if (field == nullptr) break;
    if (!field->getName().empty() && !is_system_file(record->getFile())) {
      outer.name = outer.name == "this" ? field->getName().str() : (outer.name + "." + field->getName()).str();
    }
    outer.type = field->getBaseType();
    outer.offset = static_cast<std::int64_t>(offset - field->getOffsetInBits() / 8);
  }
  return outer;
}

variable_names::place variable_names::target_of(const place& pointer) {
  const place member = member_at(pointer);
  const auto* const type = llvm::dyn_cast_or_null<llvm::DIDerivedType>(bare(member.type));
  return {member.name, type != nullptr ? type->getBaseType() : nullptr, 0, member.depth};
}

std::optional<variable_names::place> variable_names::declared_as(const llvm::Value* value,
                                                                 const llvm::Instruction& where) const {
  const auto found = by_value_.find(value);
  if (found == by_value_.end()) return std::nullopt;
  const auto is_better = [&](const assignment* one, const assignment* other) {
    if (depth_of(*one) != depth_of(*other)) return depth_of(*one) < depth_of(*other);
    return holds_at(*one, where) && !holds_at(*other, where);
  };
  const assignment& made = **llvm::min_element(found->second, is_better);
  const auto part = made.getExpression()->getFragmentInfo();
  const auto offset = static_cast<std::int64_t>(part ? part->OffsetInBits / 8 : 0);
  const place whole{made.getVariable()->getName().str(), made.getVariable()->getType(), offset, depth_of(made)};
  const bool is_address = made.isAddressOfVariable() || made.getExpression()->startsWithDeref();
  return is_address || !value->getType()->isPointerTy() ? whole : target_of(whole);
}

variable_names::place variable_names::pointed_to_by(const llvm::Value* pointer, const llvm::Instruction& where,
                                                    unsigned steps) const {
  place derived = steps < most_steps ? derive(pointer, where, steps + 1) : place{};
  const std::optional<place> declared = declared_as(pointer, where);
  if (!declared || derived.depth < declared->depth) return derived;
  if (derived.depth == declared->depth && is_one_of_several_arrays(pointer)) return *declared;
  // An array's name says more than that of a reference to one of its elements, or of a cursor.
  const bool is_within = !llvm::isa<llvm::LoadInst>(pointer) || declared->name == "this";
  return derived.depth == declared->depth && is_within ? derived : *declared;
}

variable_names::place variable_names::derive(const llvm::Value* pointer, const llvm::Instruction& where,
                                             unsigned steps) const {
  if (const auto* const element = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
    place within = pointed_to_by(element->getPointerOperand(), where, steps);
    llvm::MapVector<llvm::Value*, llvm::APInt> indices;
    llvm::APInt offset(64, 0);
    if (element->collectOffset(layout_, 64, indices, offset)) within.offset += offset.getSExtValue();
    if (element->getNumIndices() > 0 && !llvm::isa<llvm::Constant>(element->getOperand(1))) within.is_element = true;
    return within;
  }
  if (const auto* const load = llvm::dyn_cast<llvm::LoadInst>(pointer)) {
    return target_of(pointed_to_by(load->getPointerOperand(), where, steps));
  }
  if (const auto* const global = llvm::dyn_cast<llvm::GlobalVariable>(pointer)) {
    llvm::SmallVector<llvm::DIGlobalVariableExpression*, 1> about;
    global->getDebugInfo(about);
    if (about.empty()) return {llvm::demangle(global->getName()), nullptr, 0, 0};
    return {about[0]->getVariable()->getName().str(), about[0]->getVariable()->getType(), 0, 0};
  }
  if (const auto* const phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
    const auto is_first_value = [phi](const llvm::Value* value) {
      return !llvm::isa<llvm::ConstantData>(value) && value->stripInBoundsOffsets() != phi;
    };
    const auto* const first = llvm::find_if(phi->incoming_values(), is_first_value);
    if (first == phi->incoming_values().end()) return {};
    place start = pointed_to_by(first->get(), where, steps + 3);
    start.is_element = true;
    return start;
  }
  if (const auto* const choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
    return pointed_to_by(choice->getTrueValue(), where, steps);
  }
  return {};
}

std::string variable_names::of_memory(const llvm::Value* address, const llvm::Instruction& where) const {
  const place found = pointed_to_by(address, where, 0);
  if (found.depth == nameless) return {};
  const bool is_array = bare(found.type) != nullptr && bare(found.type)->getTag() == llvm::dwarf::DW_TAG_array_type;
  return found.is_element || is_array ? found.name : member_at(found).name;
}

std::string variable_names::of_scalar(const llvm::PHINode& phi) const {
  const llvm::Instruction& start = *phi.getParent()->getFirstNonPHI();
  std::optional<place> found = declared_as(&phi, start);
  for (const llvm::Value* const incoming : phi.incoming_values()) {
    if (!found) found = declared_as(incoming, start);
  }
  if (!found) return phi.getType()->isPointerTy() ? of_memory(&phi, start) : "";
  return phi.getType()->isPointerTy() ? found->name : member_at(*found).name;
}

}  // namespace advisor
