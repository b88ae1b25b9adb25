#include "copies.hpp"

#include "callees.hpp"
#include "source.hpp"
#include "source_loops.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace advisor {
namespace {

// In instructions.
constexpr unsigned largest_callee = 120;
constexpr unsigned largest_callee_in_a_loop = 600;
constexpr unsigned largest_caller = 6000;

bool can_be_copied(const llvm::Function& function) {
  const auto has_label_address = [](const llvm::BasicBlock& block) { return block.hasAddressTaken(); };
  return !function.isDeclaration() && !function.isPresplitCoroutine() &&
         !function.hasFnAttribute(llvm::Attribute::Naked) && llvm::none_of(function, has_label_address);
}

/// Whether it can be called from other than this module's code. An inline function has a copy wherever it is called.
bool is_entry(const llvm::Function& function) {
  const llvm::DISubprogram* const about = function.getSubprogram();
  const bool is_virtual =
      about != nullptr && about->getDeclaration() != nullptr && about->getDeclaration()->getVirtuality() != 0;
  return !function.isDiscardableIfUnused() || function.hasAddressTaken() || is_virtual;
}

llvm::Function* called_definition(const llvm::Instruction& instruction) {
  const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return nullptr;
  auto* const callee = llvm::dyn_cast<llvm::Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
  const bool is_certain =
      callee != nullptr && !callee->isInterposable() && callee->getFunctionType() == call->getFunctionType();
  return is_certain && can_be_copied(*callee) && cost_as_mathematics(*call) == 0 ? callee : nullptr;
}

/// On one thread any schedule runs the iterations in order. As one chunk they are also one entry of the loop.
void ask_for_one_chunk(llvm::CallBase& dispatch) {
  constexpr unsigned schedule_argument = 2;
  constexpr std::uint64_t static_schedule = 34;
  constexpr std::uint64_t ordered_bit = 64;
  auto* const schedule = llvm::dyn_cast<llvm::ConstantInt>(dispatch.getArgOperand(schedule_argument));
  if (schedule == nullptr || (schedule->getZExtValue() & ordered_bit) != 0) return;
  dispatch.setArgOperand(schedule_argument, llvm::ConstantInt::get(schedule->getType(), static_schedule));
}

/// Otherwise LLVM would later make a nest of a loop that has a `continue`.
void give_each_loop_one_latch(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (const llvm::Loop* const loop : loops.getLoopsInPreorder()) {
    llvm::SmallVector<llvm::BasicBlock*, 4> latches;
    loop->getLoopLatches(latches);
    if (latches.size() < 2 || loop->getHeader()->isEHPad()) continue;
    const llvm::SmallSetVector<llvm::BasicBlock*, 4> distinct(latches.begin(), latches.end());
    llvm::SplitBlockPredecessors(loop->getHeader(), distinct.getArrayRef(), "", &dominators, &loops);
  }
}

class function_cloner {
 public:
  explicit function_cloner(llvm::FunctionAnalysisManager& analyses) : analyses_(analyses) {}

  /// Callees are finished before their callers, but for recursion.
  llvm::Function* copy_of(llvm::Function& original) {
    if (llvm::Function* const known = copies_.lookup(&original)) return known;
    llvm::Function* const copy = copies_[&original] = clone(original);
    mark_source_loops(*copy);
    redirect_calls(*copy);
    simplify(*copy);
    if (inline_callees(*copy)) simplify(*copy);
    redirect_calls(*copy);  // Calls through pointers may have become direct.
    give_each_loop_one_latch(*copy);
    analyses_.invalidate(*copy, llvm::PreservedAnalyses::none());
    finished_.insert(copy);
    return copy;
  }

  /// Erases the others, which were inlined everywhere.
  std::vector<llvm::Function*> keep_those_needed(llvm::SetVector<llvm::Function*> needed) {
    for (std::size_t i = 0; i < needed.size(); ++i) {
      for (const llvm::Instruction& instruction : llvm::instructions(*needed[i])) {
        if (llvm::Function* const callee = called_definition(instruction); is_copy(callee)) needed.insert(callee);
      }
    }
    copies_.remove_if([&needed](const auto& entry) { return needed.contains(entry.second); });
    for (const auto& [original, copy] : copies_) copy->dropAllReferences();
    for (const auto& [original, copy] : copies_) {
      analyses_.clear(*copy, copy->getName());
      copy->eraseFromParent();
    }
    return {needed.begin(), needed.end()};
  }

 private:
  static llvm::Function* clone(llvm::Function& original) {
    llvm::ValueToValueMapTy mapping;
    llvm::Function* const copy = llvm::CloneFunction(&original, mapping);
    copy->setName(original.getName() + copy_suffix);
    copy->setLinkage(llvm::GlobalValue::InternalLinkage);
    copy->setComdat(nullptr);
    copy->setSection("");
    for (const auto kind : {llvm::Attribute::OptimizeNone, llvm::Attribute::NoInline, llvm::Attribute::Memory}) {
      copy->removeFnAttr(kind);
    }
    llvm::at::deleteAll(copy);
    return copy;
  }

  void redirect_calls(llvm::Function& copy) {
    for (llvm::Instruction& instruction : llvm::instructions(copy)) {
      auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (llvm::Function* const callee = called_definition(instruction)) {
        if (!is_copy(callee)) call->setCalledFunction(copy_of(*callee));
        call->removeFnAttr(llvm::Attribute::Memory);
      } else if (call != nullptr && name_of_callee(*call).starts_with("__kmpc_dispatch_init")) {
        ask_for_one_chunk(*call);
      }
    }
  }

  bool inline_callees(llvm::Function& copy) {
    const llvm::LoopInfo& loops = analyses_.getResult<llvm::LoopAnalysis>(copy);
    std::vector<std::pair<unsigned, llvm::CallBase*>> calls;
    for (llvm::Instruction& instruction : llvm::instructions(copy)) {
      llvm::Function* const callee = called_definition(instruction);
      if (callee == nullptr || !finished_.contains(callee) || !llvm::isInlineViable(*callee).isSuccess()) continue;
      const unsigned size = callee->getInstructionCount();
      const bool is_in_loop = loops.getLoopFor(instruction.getParent()) != nullptr;
      if (size <= (is_in_loop || is_library_loop(*callee) ? largest_callee_in_a_loop : largest_callee) &&
          callee->getFnAttribute("target-features") == copy.getFnAttribute("target-features")) {
        calls.emplace_back(size, llvm::cast<llvm::CallBase>(&instruction));
      }
    }
    llvm::stable_sort(calls, llvm::less_first());
    unsigned size = copy.getInstructionCount();
    for (const auto& [callee_size, call] : calls) {
      size += callee_size;
      if (size > largest_caller && callee_size > largest_callee / 4) break;
      llvm::InlineFunctionInfo unused;
      llvm::InlineFunction(*call, unused, true);
    }
    return !calls.empty();
  }

  /// The loop of an algorithm is reported where the user calls it, which takes inlining it there.
  static bool is_library_loop(const llvm::Function& callee) {
    const llvm::DISubprogram* const about = callee.getSubprogram();
    return about != nullptr && is_system_file(about->getFile()) && about->getDeclaration() == nullptr &&
           llvm::any_of(llvm::instructions(callee), is_loop_marker);
  }

  void simplify(llvm::Function& copy) {
    analyses_.invalidate(copy, llvm::PreservedAnalyses::none());
    llvm::FunctionPassManager passes;
    passes.addPass(llvm::LowerExpectIntrinsicPass());
    for (int round = 0; round < 2; ++round) {
      passes.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
      passes.addPass(llvm::EarlyCSEPass(true));
      if (round == 1) passes.addPass(llvm::JumpThreadingPass());
      passes.addPass(llvm::SimplifyCFGPass());
    }
    passes.addPass(llvm::DCEPass());
    passes.run(copy, analyses_);
  }

  llvm::FunctionAnalysisManager& analyses_;
  llvm::MapVector<llvm::Function*, llvm::Function*> copies_;
  llvm::DenseSet<llvm::Function*> finished_;
};

}  // namespace

bool is_copy(const llvm::Value* function) { return function != nullptr && function->getName().ends_with(copy_suffix); }

std::vector<llvm::Function*> make_copies(llvm::Module& module, llvm::FunctionAnalysisManager& analyses) {
  std::vector<llvm::Function*> entries;
  for (llvm::Function& function : module) {
    if (can_be_copied(function) && is_entry(function)) entries.push_back(&function);
  }
  function_cloner copies(analyses);
  llvm::SetVector<llvm::Function*> needed;
  for (llvm::Function* const entry : entries) needed.insert(copies.copy_of(*entry));
  return copies.keep_those_needed(std::move(needed));
}

}  // namespace advisor
