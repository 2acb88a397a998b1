//===- PlanMemory.cpp - Places buffers in the workspace -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Dialect/Host/Passes.h"
#include "mx/Support/Timeline.h"

#include <map>

namespace mlir::mx::host {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "mx/Dialect/Host/Passes.h.inc"
} // namespace mlir::mx::host

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::host;

/// A larger buffer takes a slot of its own, so that offsets cannot overflow.
static constexpr int64_t kMaxPackedBytes = int64_t(1) << 32;

namespace {

/// One `host.alloc`, and where it goes.
struct Request {
  AllocOp alloc;
  /// Counts allocations in program order.
  size_t number;
  /// Its aligned size, if it is packed into slot 0.
  std::optional<int64_t> packedBytes;
  /// The op before which its addresses are computed.
  Operation *anchor;
  int64_t start, end;
  /// Offsets in slot 0, or else slots. A loop-carried buffer has two.
  SmallVector<int64_t, 2> places;
};

/// Hands out ranges of an unbounded space, lowest first.
class RangeAllocator {
public:
  int64_t allocate(int64_t size) {
    auto gap =
        llvm::find_if(gaps, [&](auto gap) { return gap.second >= size; });
    auto [offset, available] = *gap;
    gaps.erase(gap);
    if (available > size)
      gaps[offset + size] = available - size;
    extent = std::max(extent, offset + size);
    return offset;
  }

  void release(int64_t offset, int64_t size) {
    if (auto after = gaps.extract(offset + size))
      size += after.mapped();
    auto gap = gaps.emplace(offset, size).first;
    if (gap == gaps.begin())
      return;
    if (auto &[start, length] = *std::prev(gap); start + length == offset) {
      length += size;
      gaps.erase(gap);
    }
  }

  /// Returns the end of the highest range ever handed out.
  int64_t getExtent() const { return extent; }

private:
  std::map<int64_t, int64_t> gaps = {{0, std::numeric_limits<int64_t>::max()}};
  int64_t extent = 0;
};

} // namespace

/// Returns the last position at which each address, or anything derived from
/// it, is used.
static DenseMap<Value, int64_t> findLastUses(func::FuncOp function,
                                             const Timeline &timeline) {
  DenseMap<Value, int64_t> ends;
  auto getEnd = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    int64_t end = timeline.getEnd(use);
    if (user->hasTrait<OpTrait::IsTerminator>()) {
      user = user->getParentOp();
      if (user == function)
        return end;
      if (!isa<LoopLikeOpInterface, ForkOp>(user))
        return std::max(end,
                        ends.lookup(user->getResult(use.getOperandNumber())));
    }
    // What a loop or a fork yields may come out as any of its results.
    end = std::max(end, timeline.getEnd(user));
    for (Value result : user->getResults())
      end = std::max(end, ends.lookup(result));
    return end;
  };
  function.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    for (Value result : op->getResults()) {
      if (!isa<AddressType, MemRefType>(result.getType()))
        continue;
      int64_t end = timeline.getEnd(op);
      for (OpOperand &use : result.getUses())
        end = std::max(end, getEnd(use));
      ends[result] = end;
    }
  });
  return ends;
}

static Operation *getCarryingLoop(AllocOp alloc) {
  return alloc.getApart() ? alloc.getApart().getParentBlock()->getParentOp()
                          : nullptr;
}

/// Returns the function's allocations, in the order in which they become live.
static SmallVector<Request> collectRequests(func::FuncOp function) {
  Timeline timeline(function.getBody());
  DenseMap<Value, int64_t> ends = findLastUses(function, timeline);
  SmallVector<Request> requests;
  function.walk([&](AllocOp alloc) {
    Request request{.alloc = alloc, .number = requests.size(), .anchor = alloc};
    std::optional<int64_t> bytes = getConstantIntValue(alloc.getBytes());
    if (bytes && *bytes >= 0 && *bytes <= kMaxPackedBytes) {
      request.packedBytes =
          llvm::alignTo(std::max<int64_t>(*bytes, 1), kAlignment);
    } else {
      for (Operation *around = alloc->getParentOp();
           isa<LoopLikeOpInterface, SpreadOp>(around) &&
           !around->isAncestor(
               alloc.getBytes().getParentBlock()->getParentOp());
           around = around->getParentOp())
        request.anchor = around;
    }
    request.start = timeline.getStart(request.anchor);
    request.end = std::max(ends.at(alloc), timeline.getEnd(request.anchor));
    if (Operation *loop = getCarryingLoop(alloc))
      request.start = std::min(request.start, timeline.getStart(loop));
    requests.push_back(request);
  });
  llvm::sort(requests, [](const Request &lhs, const Request &rhs) {
    return std::pair(lhs.start, lhs.number) < std::pair(rhs.start, rhs.number);
  });
  return requests;
}

/// Gives each request places that no request live at the same time has.
static void assignPlaces(MutableArrayRef<Request> requests,
                         RangeAllocator &offsets, RangeAllocator &slots) {
  auto getSpace = [&](const Request &request) -> RangeAllocator & {
    return request.packedBytes ? offsets : slots;
  };
  std::multimap<int64_t, const Request *> live;
  for (Request &request : requests) {
    while (!live.empty() && live.begin()->first < request.start) {
      const Request &dead = *live.extract(live.begin()).mapped();
      for (int64_t place : dead.places)
        getSpace(dead).release(place, dead.packedBytes.value_or(1));
    }
    request.places.resize(request.alloc.getApart() ? 2 : 1);
    for (int64_t &place : request.places)
      place = getSpace(request).allocate(request.packedBytes.value_or(1));
    live.emplace(request.end, &request);
  }
}

/// Builds the address that replaces an allocation.
static Value buildAddress(Request &request, Value packed) {
  AllocOp alloc = request.alloc;
  ImplicitLocOpBuilder b(alloc.getLoc(), request.anchor);
  auto index = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  auto reserve = [&](Value slot, Value bytes) -> Value {
    return ReserveOp::create(b, slot, bytes);
  };
  // Chooses `second` if the loop's argument is at `taken`.
  auto avoid = [&](Value taken, Value first, Value second) -> Value {
    Value isTaken = SameOp::create(b, alloc.getApart(), taken);
    return arith::SelectOp::create(b, isTaken, second, first);
  };

  SmallVector<Value> places = llvm::map_to_vector(request.places, index);
  Operation *loop = getCarryingLoop(alloc);
  if (loop && !request.packedBytes && !request.anchor->isAncestor(loop)) {
    // The size varies, and only the slot that is not being read may grow.
    b.setInsertionPoint(alloc);
    Value slot = avoid(reserve(places[0], index(0)), places[0], places[1]);
    return reserve(slot, alloc.getBytes());
  }
  for (Value &place : places)
    place = request.packedBytes ? b.createOrFold<OffsetOp>(packed, place)
                                : reserve(place, alloc.getBytes());
  b.setInsertionPoint(alloc);
  return loop ? avoid(places[0], places[0], places[1]) : places[0];
}

namespace {

struct PlanMemoryPass final : host::impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    SmallVector<Request> requests = collectRequests(function);
    if (requests.empty())
      return;
    RangeAllocator offsets, slots;
    int64_t packedSlot = slots.allocate(1);
    assignPlaces(requests, offsets, slots);

    auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                                &function.front());
    Value packed;
    if (offsets.getExtent() > 0) {
      Value slot = arith::ConstantIndexOp::create(b, packedSlot);
      Value bytes = arith::ConstantIndexOp::create(b, offsets.getExtent());
      packed = ReserveOp::create(b, slot, bytes);
    }
    for (Request &request : requests) {
      request.alloc.replaceAllUsesWith(buildAddress(request, packed));
      request.alloc.erase();
    }
    function->setAttr(kSlotsAttr, b.getI64IntegerAttr(slots.getExtent()));
  }
};

} // namespace
