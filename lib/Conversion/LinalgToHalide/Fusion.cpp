//===- Fusion.cpp - The ops that share a kernel ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// One sweep in program order. A group stays open until anything but a new
// member reads one of its results, so no open group depends on another, any two
// can merge, and nothing needs a group before its last member.

#include "Fusion.h"

#include "mlir/IR/Remarks.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

using namespace mlir;
using namespace mlir::mx;

/// Halide's time grows faster than the size of a kernel.
static constexpr size_t kMaxMembers = 64;
static constexpr size_t kMaxReductions = 8;

static constexpr StringLiteral kOtherPoints =
    "the next op reads its result at other points";

/// Returns whether `op` writes one scalar everywhere, as `memset` does.
static bool isFill(linalg::GenericOp op) {
  Value source =
      op->getNumResults() ? getViewSource(op->getResult(0)) : Value();
  return source && !isa<ShapedType>(source.getType());
}

static bool isView(Operation *op) {
  return op->getNumResults() == 1 && getViewSource(op->getResult(0));
}

/// Returns the tensor whose memory the host finds the elements of `tensor` in.
static Value getStorage(Value tensor) {
  while (!tensor.getDefiningOp<linalg::GenericOp>() && getViewSource(tensor))
    tensor = getViewSource(tensor);
  return tensor;
}

namespace {

struct OpenGroup : Group {
  size_t reductions = 0;
  /// The tensors that it loads from.
  DenseSet<Value> loaded;

  bool isOpen() const { return ending.empty(); }
};

class Fuser {
public:
  explicit Fuser(bool fuse) : fuse(fuse) {}

  SmallVector<Group, 0> run(Region &region) {
    region.walk<WalkOrder::PreOrder>([&](Operation *op) {
      classify(op);
      return skipKernelBody(op);
    });
    region.walk<WalkOrder::PreOrder>([&](Operation *op) {
      visit(op);
      return skipKernelBody(op);
    });
    SmallVector<Group, 0> needed;
    for (Group &group : groups)
      if (!group.stored.empty())
        needed.push_back(std::move(group));
    return needed;
  }

private:
  WalkResult skipKernelBody(Operation *op) {
    return candidates.contains(op) ? WalkResult::skip() : WalkResult::advance();
  }

  /// Returns the tensors that `op` cannot read through their views.
  SmallVector<Value> getMemoryOperands(Operation *op) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!candidates.contains(op))
      return !generic && isView(op) ? SmallVector<Value>()
                                    : SmallVector<Value>(op->getOperands());
    SmallVector<Value> tensors;
    for (OpOperand *input : generic.getDpsInputOperands())
      if (isPacked(generic.getMatchingIndexingMap(input)))
        tensors.push_back(input->get());
    for (auto extract : generic.getOps<tensor::ExtractOp>())
      tensors.push_back(extract.getTensor());
    return tensors;
  }

  void classify(Operation *op) {
    if (auto generic = dyn_cast<linalg::GenericOp>(op);
        generic && !isFill(generic)) {
      std::string obstacle = findObstacle(generic);
      if (obstacle.empty())
        candidates.insert(op);
      else
        remark::missed(op->getLoc(),
                       remark::RemarkOpts::name("loops").category("halide"))
            << "runs as plain loops: " + obstacle;
    }
    for (Value tensor : getMemoryOperands(op))
      inMemory.insert(getStorage(tensor));
  }

  void visit(Operation *op) {
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      return visitInsertion(insert);
    for (Value tensor : getMemoryOperands(op))
      store(getStorage(tensor), candidates.contains(op)
                                    ? "the next op gathers from its result"
                                : op->hasTrait<OpTrait::IsTerminator>()
                                    ? "its result is returned or carried"
                                    : "the host reads its result");
    if (!candidates.contains(op) ||
        (isView(op) && !inMemory.contains(op->getResult(0))))
      return;
    Member member(cast<linalg::GenericOp>(op));
    Edges edges = findEdges(member);
    add(std::move(member), edges);
  }

  /// An insertion joins the kernel of its source, or else the host copies it. A
  /// kernel that read the destination would need a copy of all of it.
  void visitInsertion(tensor::InsertSliceOp op) {
    store(getStorage(op.getDest()), "a part of its result is overwritten");
    if (canStore(op) && owners.contains(getStorage(op.getSource()))) {
      Member member(op);
      Edges edges = findEdges(member);
      if (!edges.empty() && !edges.front().first->loaded.contains(op.getDest()))
        return add(std::move(member), edges);
    }
    store(getStorage(op.getSource()), "the host copies its result");
  }

  /// Has `tensor` written to memory by now, if a kernel computes it.
  void store(Value tensor, StringRef reason) {
    if (OpenGroup *group = owners.lookup(tensor)) {
      if (group->isOpen())
        group->ending = reason;
      group->stored.insert(tensor);
    }
  }

  /// For each group that a member can join, the var of it that each var is.
  using Edges = llvm::SmallMapVector<OpenGroup *, SmallVector<unsigned>, 4>;

  /// Returns how the vars of `member` match those of `group`, if `view` reads
  /// each element of one of its results once.
  std::optional<SmallVector<unsigned>>
  matchVars(const Member &member, const View &view, const OpenGroup &group) {
    const Member &producer = group.getMember(view.source);
    size_t vars = member.varSizes.size();
    if (!producer.getGeneric() || vars != group.sizes.size() ||
        producer.op->getBlock() != member.op->getBlock())
      return std::nullopt;

    AffineMap written =
        producer.writes[cast<OpResult>(view.source).getResultNumber()].map;
    SmallVector<unsigned> order(vars, vars);
    for (auto [theirs, ours] :
         llvm::zip_equal(written.getResults(), view.map.getResults())) {
      auto from = dyn_cast<AffineDimExpr>(theirs);
      auto to = dyn_cast<AffineDimExpr>(ours);
      if (!from)
        continue;
      if (!to || to.getPosition() >= vars)
        return std::nullopt;
      unsigned var = order[to.getPosition()] =
          producer.order[from.getPosition()];
      if (view.isSliced &&
          !isEqualConstantIntOrValue(member.varSizes[to.getPosition()],
                                     group.sizes[var]))
        return std::nullopt;
    }
    if (llvm::is_contained(order, vars))
      return std::nullopt;
    return order;
  }

  /// Traces each read to its source, and closes the groups it cannot join.
  Edges findEdges(Member &member) {
    Edges edges;
    size_t members = 1, reductions = !member.rvarSizes.empty();
    for (auto [index, read] : llvm::enumerate(member.reads)) {
      View &view = read.view;
      if (!view.source)
        continue;
      if (!isPacked(view.map))
        while (!owners.contains(view.source) && view.stepBack())
          continue;
      OpenGroup *group = owners.lookup(view.source);
      // A reduction reads its inputs many times, and its initial values once.
      bool isPointwise = member.rvarSizes.empty() ||
                         index >= member.reads.size() - member.writes.size();
      std::optional<SmallVector<unsigned>> order;
      if (fuse && group && group->isOpen() && isPointwise)
        order = matchVars(member, view, *group);
      if (!order) {
        store(getStorage(view.source), !fuse ? "fusion is off"
                                       : isPointwise
                                           ? kOtherPoints
                                           : "a reduction reads its result");
        continue;
      }
      auto [edge, isNew] = edges.try_emplace(group, *order);
      members += isNew ? group->members.size() : 0;
      reductions += isNew ? group->reductions : 0;
      if (edge->second != *order)
        store(view.source, kOtherPoints);
      if (members > kMaxMembers || reductions > kMaxReductions)
        store(view.source, "a larger one would be slow to compile");
    }
    edges.remove_if([](auto &edge) { return !edge.first->isOpen(); });
    return edges;
  }

  /// Makes one group of `member` and those that it joins, over its own vars.
  void add(Member member, Edges &edges) {
    OpenGroup &group = groups.emplace_back();
    group.sizes = member.varSizes;
    group.reductions = !member.rvarSizes.empty();
    for (Member::Read &read : member.reads) {
      read.isFused = edges.contains(owners.lookup(read.view.source));
      if (read.view.source && !read.isFused) {
        store(read.view.source, kOtherPoints);
        group.loaded.insert(read.view.source);
      }
    }
    for (auto &[old, order] : edges) {
      for (auto [size, var] : llvm::zip_equal(group.sizes, order))
        if (isa<Attribute>(old->sizes[var]))
          size = old->sizes[var];
      for (Member &other : old->members) {
        for (unsigned &var : other.order)
          var = llvm::find(order, var) - order.begin();
        group.members.push_back(std::move(other));
      }
      group.reductions += old->reductions;
      group.loaded.insert_range(old->loaded);
      *old = {};
    }
    llvm::append_range(member.order, llvm::seq<unsigned>(group.sizes.size()));
    group.members.push_back(std::move(member));
    for (Member &other : group.members)
      for (Value result : other.op->getResults())
        owners[result] = &group;
  }

  bool fuse;
  /// The generics that a kernel can hold.
  DenseSet<Operation *> candidates;
  /// A copy is made only if it is one of these; otherwise it is read through.
  DenseSet<Value> inMemory;
  std::deque<OpenGroup> groups;
  DenseMap<Value, OpenGroup *> owners;
};

} // namespace

SmallVector<Group, 0> mx::formGroups(Region &region, bool fuse) {
  return Fuser(fuse).run(region);
}
