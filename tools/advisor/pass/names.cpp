#include "names.hpp"

#include "source.hpp"

#include <llvm/ADT/MapVector.h>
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

}  // namespace

variable_names::variable_names(llvm::Function& function) : layout_(function.getParent()->getDataLayout()) {
  const auto offer = [this](const llvm::Value* value, const variable& candidate) {
    if (value == nullptr || llvm::isa<llvm::ConstantData>(value)) return;
    const auto [known, is_new] = variables_.try_emplace(value, candidate);
    if (!is_new && candidate.depth < known->second.depth) known->second = candidate;
  };
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const llvm::DbgVariableRecord& record : llvm::filterDbgVars(instruction.getDbgRecordRange())) {
      if (!is_the_users(*record.getVariable()) || record.getNumVariableLocationOps() != 1) continue;
      const auto part = record.getExpression()->getFragmentInfo();
      const unsigned depth = inlining_depth(record.getDebugLoc().get());
      const bool is_address = record.isAddressOfVariable() || record.getExpression()->startsWithDeref();
      offer(record.getVariableLocationOp(0),
            {record.getVariable(), part ? part->OffsetInBits / 8 : 0, depth, is_address});
    }
  }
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

std::optional<variable_names::place> variable_names::declared_as(const llvm::Value* value) const {
  const auto found = variables_.find(value);
  if (found == variables_.end()) return std::nullopt;
  const auto& [declared, offset, depth, is_address] = found->second;
  const place whole{declared->getName().str(), declared->getType(), static_cast<std::int64_t>(offset), depth};
  return is_address || !value->getType()->isPointerTy() ? whole : target_of(whole);
}

variable_names::place variable_names::pointed_to_by(const llvm::Value* pointer, unsigned steps) const {
  place derived = steps < most_steps ? derive(pointer, steps + 1) : place{};
  const std::optional<place> declared = declared_as(pointer);
  if (!declared || derived.depth < declared->depth) return derived;
  // An array's name says more than that of a reference to one of its elements, or of a cursor.
  const bool is_within = !llvm::isa<llvm::LoadInst>(pointer) || declared->name == "this";
  return derived.depth == declared->depth && is_within ? derived : *declared;
}

variable_names::place variable_names::derive(const llvm::Value* pointer, unsigned steps) const {
  if (const auto* const element = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
    place within = pointed_to_by(element->getPointerOperand(), steps);
    llvm::MapVector<llvm::Value*, llvm::APInt> indices;
    llvm::APInt offset(64, 0);
    if (element->collectOffset(layout_, 64, indices, offset)) within.offset += offset.getSExtValue();
    if (element->getNumIndices() > 0 && !llvm::isa<llvm::Constant>(element->getOperand(1))) within.is_element = true;
    return within;
  }
  if (const auto* const load = llvm::dyn_cast<llvm::LoadInst>(pointer)) {
    return target_of(pointed_to_by(load->getPointerOperand(), steps));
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
    place start = pointed_to_by(first->get(), steps + 3);
    start.is_element = true;
    return start;
  }
  if (const auto* const choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
    return pointed_to_by(choice->getTrueValue(), steps);
  }
  return {};
}

std::string variable_names::of_memory(const llvm::Value* address) const {
  const place found = pointed_to_by(address, 0);
  if (found.depth == nameless) return {};
  const bool is_array = bare(found.type) != nullptr && bare(found.type)->getTag() == llvm::dwarf::DW_TAG_array_type;
  return found.is_element || is_array ? found.name : member_at(found).name;
}

std::string variable_names::of_scalar(const llvm::PHINode& phi) const {
  std::optional<place> found = declared_as(&phi);
  for (const llvm::Value* const incoming : phi.incoming_values()) {
    if (!found) found = declared_as(incoming);
  }
  if (!found) return phi.getType()->isPointerTy() ? of_memory(&phi) : "";
  return phi.getType()->isPointerTy() ? found->name : member_at(*found).name;
}

}  // namespace advisor
