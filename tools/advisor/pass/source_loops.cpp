#include "source_loops.hpp"

#include "callees.hpp"
#include "source.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <map>

namespace advisor {
namespace {

constexpr llvm::StringLiteral marker_name = "ferry.loop";

/// A marker's arguments.
enum marker_argument : unsigned { end_line, end_column, for_line, ordinal };

bool calls(const llvm::BasicBlock& block, llvm::StringRef start_of_name) {
  return llvm::any_of(block, [start_of_name](const llvm::Instruction& each) {
    const auto* const call = llvm::dyn_cast<llvm::CallBase>(&each);
    return call != nullptr && name_of_callee(*call).starts_with(start_of_name);
  });
}

bool has_label(const llvm::BasicBlock& block) {
  return llvm::any_of(block.front().getDbgRecordRange(),
                      [](const llvm::DbgRecord& record) { return llvm::isa<llvm::DbgLabelRecord>(record); });
}

/// Clang makes loops of its own, as to construct arrays.
bool is_written_in_the_source(const llvm::Loop& loop) {
  llvm::SmallVector<llvm::BasicBlock*, 4> latches;
  loop.getLoopLatches(latches);
  const bool is_annotated = llvm::any_of(latches, [](const llvm::BasicBlock* latch) {
    return latch->getTerminator()->hasMetadata(llvm::LLVMContext::MD_loop);
  });
  return is_annotated || has_label(*loop.getHeader());
}

bool loads_variable(const llvm::Instruction& instruction, llvm::StringRef name) {
  const auto* const load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load == nullptr) return false;
  const auto declarations = llvm::findDVRDeclares(const_cast<llvm::Value*>(load->getPointerOperand()));
  return llvm::any_of(declarations, [name](const auto* each) { return each->getVariable()->getName() == name; });
}

/// Clang counts the iterations of such a loop in a variable of its own.
bool is_openmp_loop(const llvm::Loop& loop) { return loads_variable(loop.getHeader()->front(), ".omp.iv"); }

bool hands_out_openmp_chunks(const llvm::Loop& loop) {
  const llvm::BasicBlock& header = *loop.getHeader();
  const auto loads_teams_bound = [](const llvm::Instruction& each) { return loads_variable(each, ".omp.comb.ub"); };
  return calls(header, "__kmpc_dispatch_next") || loads_variable(header.front(), ".omp.ub") ||
         llvm::any_of(header, loads_teams_bound);
}

/// From the annotation if there is one, and widened to all the loop's code.
std::pair<const llvm::DILocation*, const llvm::DILocation*> extent_of(const llvm::Loop& loop) {
  const llvm::Loop::LocRange annotated = loop.getLocRange();
  const llvm::DILocation* start = loop.getLoopID() != nullptr ? annotated.getStart().get() : nullptr;
  const llvm::DILocation* end = annotated.getEnd() ? annotated.getEnd().get() : start;
  const auto position = [](const llvm::DILocation* place) { return std::pair(place->getLine(), place->getColumn()); };
  for (const llvm::BasicBlock* const block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      const llvm::DILocation* const place = instruction.getDebugLoc().get();
      if (place == nullptr || place->getLine() == 0) continue;
      if (start == nullptr) start = end = place;
      if (place->getFile() == start->getFile() && position(place) > position(end)) end = place;
    }
  }
  return {start, end};
}

/// The first line with code after the directive's, which is where the loop's variable is set.
unsigned line_after_directive(const llvm::Loop& loop, const llvm::DILocation& directive) {
  for (const llvm::BasicBlock* const block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      const llvm::DILocation* const place = instruction.getDebugLoc().get();
      if (!llvm::isa<llvm::StoreInst>(instruction) || place == nullptr) continue;
      if (place->getFile() != directive.getFile() || place->getLine() > directive.getLine()) return place->getLine();
    }
  }
  return directive.getLine();
}

llvm::FunctionCallee marker_function(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* const number = builder.getInt32Ty();
  llvm::FunctionCallee marker =
      module.getOrInsertFunction(marker_name, builder.getVoidTy(), number, number, number, number);
  auto& function = *llvm::cast<llvm::Function>(marker.getCallee());
  function.setOnlyAccessesInaccessibleMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setConvergent();  // So that no pass copies it within a function.
  return marker;
}

/// LLVM would drop the preheader once it is empty, and with it the debug records of a swap just before the loop.
void keep_block_before(const llvm::Loop& loop) {
  llvm::BasicBlock* const before = loop.getLoopPreheader();
  if (before == nullptr) return;
  llvm::IRBuilder<>(before->getTerminator()).CreateIntrinsic(llvm::Intrinsic::sideeffect, {}, {});
}

bool is_algorithm(const llvm::DISubprogram& function) {
  const std::string name = short_name_of(function);
  return llvm::is_contained({"accumulate", "copy_if", "count", "count_if", "for_each", "generate", "inner_product",
                             "max_element", "min_element", "partial_sum", "transform"},
                            name);
}

/// The call of the algorithm whose loop starts there, or null.
const llvm::DILocation* call_of_algorithm(const llvm::DILocation* start) {
  const llvm::DILocation* const call = users_place(start);
  if (call == nullptr) return nullptr;
  while (start->getInlinedAt() != call) start = start->getInlinedAt();
  return is_algorithm(*start->getScope()->getSubprogram()) ? call : nullptr;
}

}  // namespace

void mark_source_loops(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  std::map<std::pair<unsigned, unsigned>, unsigned> loops_at;
  for (const llvm::Loop* const loop : loops.getLoopsInPreorder()) {
    const bool is_openmp = is_openmp_loop(*loop);
    if (hands_out_openmp_chunks(*loop) || !(is_openmp || is_written_in_the_source(*loop))) continue;
    const auto [start, end] = extent_of(*loop);
    if (start == nullptr) continue;
    if (!is_system_file(start->getFile())) keep_block_before(*loop);
    llvm::IRBuilder<> builder(loop->getHeader(), loop->getHeader()->getFirstInsertionPt());
    builder.SetCurrentDebugLocation(start);
    const unsigned line = is_openmp ? line_after_directive(*loop, *start) : start->getLine();
    builder.CreateCall(marker_function(*function.getParent()),
                       {builder.getInt32(end->getLine()), builder.getInt32(end->getColumn()), builder.getInt32(line),
                        builder.getInt32(loops_at[{start->getLine(), start->getColumn()}]++)});
  }
}

bool is_loop_marker(const llvm::Instruction& instruction) {
  const auto* const call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && name_of_callee(*call) == marker_name;
}

std::vector<source_loop> find_source_loops(llvm::LoopInfo& loops) {
  std::vector<source_loop> found;
  for (llvm::Loop* const loop : loops.getLoopsInPreorder()) {
    const auto first = llvm::find_if(*loop->getHeader(), is_loop_marker);
    if (first == loop->getHeader()->end() || !loop->isLoopSimplifyForm()) continue;
    auto* const marker = llvm::cast<llvm::CallInst>(&*first);
    const auto argument = [marker](marker_argument index) {
      return static_cast<unsigned>(llvm::cast<llvm::ConstantInt>(marker->getArgOperand(index))->getZExtValue());
    };
    const llvm::DILocation* const start = marker->getDebugLoc().get();
    if (!is_system_file(start->getFile())) {
      const auto* end =
          llvm::DILocation::get(marker->getContext(), argument(end_line), argument(end_column), start->getScope());
      found.push_back({loop, marker, start, end, argument(for_line), argument(ordinal)});
    } else if (const llvm::DILocation* const call = call_of_algorithm(start)) {
      found.push_back({loop, marker, call, call, call->getLine(), 0});
    }
  }
  return found;
}

void remove_loop_markers(llvm::Module& module) {
  llvm::Function* const marker = module.getFunction(marker_name);
  if (marker == nullptr) return;
  while (!marker->use_empty()) llvm::cast<llvm::Instruction>(marker->user_back())->eraseFromParent();
  marker->eraseFromParent();
}

}  // namespace advisor
