#include "folds.hpp"

#include "callees.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

namespace advisor {
namespace {

using llvm::Instruction;

const llvm::Value* without_conversions(const llvm::Value* value) {
  while (const auto* const conversion = llvm::dyn_cast<llvm::CastInst>(value)) value = conversion->getOperand(0);
  return value;
}

operation operation_of_call(const llvm::CallBase& call, unsigned operand) {
  llvm::StringRef name = name_of_callee(call);
  if (name.consume_front("llvm.")) name = name.split('.').first;
  if (llvm::is_contained({"fmuladd", "fma"}, name)) return operand == 2 ? operation::add : operation::none;
  if (llvm::is_contained({"minnum", "smin", "umin", "fmin", "fminf"}, name)) return operation::minimum;
  if (llvm::is_contained({"maxnum", "smax", "umax", "fmax", "fmaxf"}, name)) return operation::maximum;
  return operation::none;
}

/// What the instruction does to that operand.
operation operation_on(const Instruction& user, unsigned operand) {
  switch (user.getOpcode()) {
    case Instruction::Add:
    case Instruction::FAdd:
      return operation::add;
    case Instruction::Sub:
    case Instruction::FSub:
      return operand == 0 ? operation::add : operation::none;
    case Instruction::Mul:
    case Instruction::FMul:
      return operation::multiply;
    case Instruction::FDiv:
      return operand == 0 ? operation::multiply : operation::none;
    case Instruction::And:
      return operation::bit_and;
    case Instruction::Or:
      return operation::bit_or;
    case Instruction::Xor:
      return operation::bit_xor;
    case Instruction::Call:
      return operation_of_call(llvm::cast<llvm::CallBase>(user), operand);
    default:
      return operation::none;
  }
}

bool keeps_the_value(const Instruction& user) {
  return llvm::isa<llvm::FPExtInst, llvm::FPTruncInst, llvm::SExtInst, llvm::ZExtInst, llvm::TruncInst,
                   llvm::FreezeInst>(user);
}

/// `value != 0`, which is how C converts to a truth value.
bool is_test_of_truth(const Instruction& user) {
  const auto* const test = llvm::dyn_cast<llvm::ICmpInst>(&user);
  const auto* const zero = test != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1)) : nullptr;
  return zero != nullptr && zero->isZero() && test->getPredicate() == llvm::CmpInst::ICMP_NE;
}

bool is_less(llvm::CmpInst::Predicate predicate) {
  using cmp = llvm::CmpInst;
  return llvm::is_contained({cmp::ICMP_SLT, cmp::ICMP_SLE, cmp::ICMP_ULT, cmp::ICMP_ULE, cmp::FCMP_OLT, cmp::FCMP_OLE,
                             cmp::FCMP_ULT, cmp::FCMP_ULE},
                            predicate);
}

/// A value that a condition chooses, and what there is instead if it does not hold.
struct choice {
  const Instruction* result;
  const llvm::Value* if_true;
  const llvm::Value* if_false;
};

/// All that hangs on a condition.
struct control_dependents {
  llvm::SmallVector<choice, 2> choices;
  llvm::SmallVector<std::pair<const llvm::StoreInst*, bool>, 2> stores;  ///< With the outcome that runs each.
  bool are_all_known = true;

  void add_uses_of(const llvm::Value& condition) {
    for (const llvm::User* const user : condition.users()) add_use(condition, *llvm::cast<Instruction>(user));
  }

  void add_use(const llvm::Value& condition, const Instruction& user) {
    const auto* const select = llvm::dyn_cast<llvm::SelectInst>(&user);
    const auto* const otherwise = select != nullptr ? llvm::dyn_cast<llvm::Constant>(select->getFalseValue()) : nullptr;
    const bool is_conjunction = user.getType()->isIntegerTy(1) && (user.getOpcode() == Instruction::And ||
                                                                   (otherwise != nullptr && otherwise->isZeroValue()));
    if (is_conjunction) {
      add_uses_of(user);
    } else if (select != nullptr && select->getCondition() == &condition) {
      choices.push_back({select, select->getTrueValue(), select->getFalseValue()});
    } else if (const auto* const branch = llvm::dyn_cast<llvm::BranchInst>(&user)) {
      add_branch(*branch);
    } else {
      are_all_known = false;
    }
  }

  /// Each side may have one block of its own before they join.
  void add_branch(const llvm::BranchInst& branch) {
    const llvm::BasicBlock* const start = branch.getParent();
    std::array<const llvm::BasicBlock*, 2> last{start, start};
    std::array<const llvm::BasicBlock*, 2> joins{branch.getSuccessor(0), branch.getSuccessor(1)};
    for (unsigned side = 0; side < 2; ++side) {
      const llvm::BasicBlock* const block = branch.getSuccessor(side);
      if (block->getSinglePredecessor() == nullptr || block->getSingleSuccessor() == nullptr) continue;
      last[side] = block;
      joins[side] = block->getSingleSuccessor();
      for (const Instruction& each : *block) {
        const auto* const call = llvm::dyn_cast<llvm::CallBase>(&each);
        if (const auto* const store = llvm::dyn_cast<llvm::StoreInst>(&each)) stores.emplace_back(store, side == 0);
        if (call != nullptr && (!is_leaf(*call) || llvm::isa<llvm::MemIntrinsic>(call))) are_all_known = false;
      }
    }
    if (joins[0] != joins[1]) {
      are_all_known = false;
      return;
    }
    for (const llvm::PHINode& phi : joins[0]->phis()) {
      choices.push_back({&phi, phi.getIncomingValueForBlock(last[0]), phi.getIncomingValueForBlock(last[1])});
    }
  }
};

/// Whether arithmetic makes the value from a part that passes the test.
bool is_made_of(const llvm::Value* value, llvm::function_ref<bool(const llvm::Value*)> is_part, unsigned depth = 0) {
  constexpr unsigned deepest = 6;
  if (depth == deepest || !llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::CallInst>(value)) return false;
  return llvm::any_of(llvm::cast<Instruction>(value)->operands(), [&](const llvm::Use& operand) {
    return is_part(operand.get()) || is_made_of(operand.get(), is_part, depth + 1);
  });
}

/// Which values are new extremes depends on the order. So a variable that goes with one may only be replaced, as in
/// `where = i`. It must not count them, nor tell the rest of its iteration.
bool is_only_replaced(const llvm::Value* taken, const llvm::Value* kept) {
  if (taken == kept) return true;
  return llvm::isa<llvm::PHINode, llvm::UndefValue>(kept) &&
         !is_made_of(taken, [kept](const llvm::Value* part) { return part == kept; });
}

/// The same for a variable in memory.
bool only_replaces(const llvm::StoreInst& store) {
  const llvm::Value* const address = store.getPointerOperand();
  const auto is_old_value = [address](const llvm::Value* part) {
    const auto* const load = llvm::dyn_cast<llvm::LoadInst>(part);
    return load != nullptr && is_same_value(load->getPointerOperand(), address);
  };
  return llvm::isa<llvm::Argument, llvm::GlobalVariable, llvm::AllocaInst>(address->stripInBoundsConstantOffsets()) &&
         !is_made_of(store.getValueOperand(), is_old_value);
}

class fold_follower {
 public:
  fold_follower(const llvm::Value& first, const std::function<bool(const Instruction&)>& is_within)
      : first_(first), is_within_(is_within) {}

  fold follow() {
    found_.values.insert(&first_);
    for (std::size_t i = 0; i < found_.values.size() && found_.other_use == nullptr; ++i) {
      for (const llvm::Use& use : found_.values[i]->uses()) {
        const auto& user = *llvm::cast<Instruction>(use.getUser());
        if (found_.other_use == nullptr && is_within_(user) && !accept(user, use)) found_.other_use = &user;
      }
    }
    for (const llvm::Value* const value : found_.values) {
      if (value != &first_) check_operands(*llvm::cast<Instruction>(value));
    }
    return std::move(found_);
  }

 private:
  bool accept(const Instruction& user, const llvm::Use& use) {
    const unsigned operand = use.getOperandNo();
    if (const auto* const store = llvm::dyn_cast<llvm::StoreInst>(&user)) {
      found_.stores.push_back(store);
      return operand == 0;
    }
    const bool is_condition = llvm::isa<llvm::BranchInst>(user) || (llvm::isa<llvm::SelectInst>(user) && operand == 0);
    if (is_condition) return accept_as_flag(*use.get(), user);
    if (const auto* const test = llvm::dyn_cast<llvm::CmpInst>(&user); test != nullptr && !is_test_of_truth(user)) {
      return !test->isEquality() && accept_as_extreme(*test, operand);
    }
    found_.values.insert(&user);
    if (is_test_of_truth(user)) is_a_truth_value_ = true;
    return llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::ICmpInst>(user) || keeps_the_value(user) ||
           combine_by(operation_on(user, operand));
  }

  bool combine_by(operation op) {
    if (found_.op == operation::none) found_.op = op;
    return op != operation::none && op == found_.op;
  }

  /// `all = all && test` and `any = any || test`.
  bool accept_as_flag(const llvm::Value& flag, const Instruction& user) {
    control_dependents of_flag;
    if (const auto* const select = llvm::dyn_cast<llvm::SelectInst>(&user)) {
      of_flag.choices.push_back({select, select->getTrueValue(), select->getFalseValue()});
    } else {
      of_flag.add_use(flag, user);
    }
    llvm::erase_if(of_flag.choices, [](const choice& each) { return each.if_true == each.if_false; });
    if (!of_flag.are_all_known || !of_flag.stores.empty() || of_flag.choices.size() != 1) return false;
    const choice& chosen = of_flag.choices.front();
    const auto is_constant = [](const llvm::Value* value, bool truth) {
      const auto* const constant = llvm::dyn_cast<llvm::ConstantInt>(value);
      return constant != nullptr && constant->getType()->isIntegerTy(1) && constant->isOne() == truth;
    };
    found_.values.insert(chosen.result);
    excused_.insert({chosen.result, chosen.if_true});
    excused_.insert({chosen.result, chosen.if_false});
    if (is_constant(chosen.if_false, false)) return combine_by(operation::bit_and);
    return is_constant(chosen.if_true, true) && combine_by(operation::bit_or);
  }

  /// `if (value < least) least = value`, however it is written. Other variables may be set along with it.
  bool accept_as_extreme(const llvm::CmpInst& test, unsigned operand) {
    const llvm::Value* const candidate = test.getOperand(1 - operand);
    const auto is_candidate = [candidate](const llvm::Value* value) {
      return is_same_value(without_conversions(value), without_conversions(candidate));
    };
    control_dependents of_test;
    of_test.add_uses_of(test);
    std::optional<bool> outcome_that_takes_it;
    llvm::SmallVector<choice, 2> companions;
    for (const choice& each : of_test.choices) {
      const bool takes_if_true = is_candidate(each.if_true) && is_held(each.if_false);
      if (!takes_if_true && !(is_candidate(each.if_false) && is_held(each.if_true))) {
        companions.push_back(each);
        continue;
      }
      outcome_that_takes_it = takes_if_true;
      found_.values.insert(each.result);
      excused_.insert({each.result, takes_if_true ? each.if_true : each.if_false});
    }
    for (const auto& [store, outcome] : of_test.stores) {
      const auto* const load = llvm::dyn_cast<llvm::LoadInst>(&first_);
      const llvm::Value* const address = store->getPointerOperand();
      if (load != nullptr && is_candidate(store->getValueOperand()) &&
          is_same_value(address, load->getPointerOperand())) {
        outcome_that_takes_it = outcome;
        found_.stores.push_back(store);
      } else if (!only_replaces(*store)) {
        return false;
      }
    }
    if (!of_test.are_all_known || !outcome_that_takes_it) return false;
    for (choice& each : companions) {
      if (!*outcome_that_takes_it) std::swap(each.if_true, each.if_false);
      if (!each.result->use_empty() && !is_only_replaced(each.if_true, each.if_false)) return false;
    }
    const bool candidate_is_less_if_true = is_less(test.getPredicate()) == (operand == 1);
    return combine_by(candidate_is_less_if_true == *outcome_that_takes_it ? operation::minimum : operation::maximum);
  }

  [[nodiscard]] bool is_held(const llvm::Value* value) const {
    return found_.values.contains(value) || is_same_value(value, &first_);
  }

  void check_operands(const Instruction& step) {
    const bool merges = llvm::isa<llvm::PHINode, llvm::SelectInst>(step);
    unsigned held = 0;
    for (const llvm::Use& operand : llvm::drop_begin(step.operands(), llvm::isa<llvm::SelectInst>(step) ? 1 : 0)) {
      if (is_held(operand.get())) {
        ++held;
      } else if (merges && !excused_.contains({&step, operand.get()})) {
        found_.is_replaced = true;
      }
    }
    const bool is_logical = found_.op == operation::bit_and || found_.op == operation::bit_or;
    const bool is_misused =
        (!merges && held > 1) || (is_a_truth_value_ && !is_logical && llvm::isa<llvm::ICmpInst>(step));
    if (is_misused && found_.other_use == nullptr) found_.other_use = &step;
  }

  const llvm::Value& first_;
  const std::function<bool(const Instruction&)>& is_within_;
  fold found_;
  llvm::DenseSet<std::pair<const llvm::Value*, const llvm::Value*>> excused_;  ///< Merges, and what they may take in.
  bool is_a_truth_value_ = false;
};

}  // namespace

fold follow_fold(const llvm::Value& first, const std::function<bool(const Instruction&)>& is_within) {
  return fold_follower(first, is_within).follow();
}

bool is_same_value(const llvm::Value* one, const llvm::Value* other, unsigned depth) {
  constexpr unsigned deepest = 10;
  if (one == other) return true;
  const auto* const first = llvm::dyn_cast<Instruction>(one);
  const auto* const second = llvm::dyn_cast<Instruction>(other);
  if (first == nullptr || second == nullptr || depth == deepest || llvm::isa<llvm::PHINode, llvm::AllocaInst>(first) ||
      !first->isSameOperationAs(second)) {
    return false;
  }
  if (const auto* const call = llvm::dyn_cast<llvm::CallBase>(first); call != nullptr && !is_leaf(*call)) return false;
  return llvm::all_of(llvm::zip(first->operands(), second->operands()), [depth](const auto& pair) {
    return is_same_value(std::get<0>(pair).get(), std::get<1>(pair).get(), depth + 1);
  });
}

}  // namespace advisor
