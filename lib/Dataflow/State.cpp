//===- State.cpp - Dividing packed state among layers ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mx/Dialect/Dataflow/Dataflow.h"
#include "mx/Support/Interface.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::dataflow;

namespace {

/// Where the elements of a tensor lie in the state.
struct Window {
  int64_t offset = 0;
  SmallVector<int64_t> sizes, strides;

  static Window whole(ArrayRef<int64_t> shape) {
    return {0, SmallVector<int64_t>(shape), computeStrides(shape)};
  }

  /// Returns the window of lowest rank with the same elements in the same
  /// order.
  Window simplify() const {
    Window simple{offset};
    for (auto [size, stride] : llvm::zip(sizes, strides)) {
      if (size == 1)
        continue;
      if (!simple.sizes.empty() && simple.strides.back() == size * stride) {
        simple.sizes.back() *= size;
        simple.strides.back() = stride;
      } else {
        simple.sizes.push_back(size);
        simple.strides.push_back(stride);
      }
    }
    return simple;
  }

  /// Returns nothing if no strides give the elements that shape.
  std::optional<Window> reshape(ArrayRef<int64_t> shape) const {
    Window left = simplify();
    Window result{offset, SmallVector<int64_t>(shape),
                  SmallVector<int64_t>(shape.size(), 1)};
    for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
      if (shape[dim] == 1)
        continue;
      if (left.sizes.back() % shape[dim] != 0)
        return std::nullopt;
      result.strides[dim] = left.strides.back();
      left.strides.back() *= shape[dim];
      if ((left.sizes.back() /= shape[dim]) == 1) {
        left.sizes.pop_back();
        left.strides.pop_back();
      }
    }
    return result;
  }

  Window permute(AffineMap map) const {
    return {offset, applyPermutationMap<int64_t>(map, sizes),
            applyPermutationMap<int64_t>(map, strides)};
  }

  bool operator==(const Window &) const = default;
};

/// A value that holds a window of the state.
struct Part {
  Value value;
  Window window;
};

} // namespace

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

static bool hasElements(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0;
}

static bool isReshape(Operation *op) {
  return isa_and_nonnull<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op) &&
         hasElements(op->getOperand(0).getType()) &&
         hasElements(op->getResult(0).getType());
}

/// If `op` only transposes its first operand, returns the map from the result's
/// dimensions to that operand's.
static AffineMap getTransposition(Operation *op) {
  auto copy = dyn_cast_or_null<linalg::LinalgOp>(op);
  if (!copy || op->getNumOperands() != 2 || copy.getNumDpsInputs() != 1 ||
      !llvm::all_of(op->getOperandTypes(), hasElements) ||
      copy.getBlock()->getTerminator()->getOperand(0) !=
          copy.getBlock()->getArgument(0))
    return {};
  SmallVector<AffineMap> maps = copy.getIndexingMapsArray();
  if (!maps[0].isPermutation() || !maps[1].isPermutation())
    return {};
  return maps[0].compose(inversePermutation(maps[1]));
}

/// Returns the window of the result of `op`, given that of its first operand.
static std::optional<Window> followUse(Operation *op, const Window &source) {
  if (isReshape(op))
    return source.reshape(getShape(op->getResult(0)));
  if (AffineMap map = getTransposition(op))
    return source.permute(inversePermutation(map));
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  if (!slice || op->getNumOperands() != 1 || !hasElements(slice.getType()))
    return std::nullopt;
  return Window{source.offset +
                    linearize(slice.getStaticOffsets(), source.strides),
                SmallVector<int64_t>(slice.getStaticSizes()),
                computeElementwiseMul(source.strides, slice.getStaticStrides())}
      .reshape(slice.getType().getShape());
}

/// Finds the parts of the state that something computes with.
static SmallVector<Part> findReads(Value state) {
  SmallVector<Part> reads, pending = {{state, Window::whole(getShape(state))}};
  while (!pending.empty()) {
    Part part = pending.pop_back_val();
    bool isRead = false;
    for (OpOperand &use : part.value.getUses()) {
      Operation *user = use.getOwner();
      std::optional<Window> window;
      if (use.getOperandNumber() == 0 &&
          user->getBlock() == state.getParentBlock())
        window = followUse(user, part.window);
      if (window)
        pending.push_back({user->getResult(0), *window});
      isRead |= !window;
    }
    if (isRead)
      reads.push_back(part);
  }
  return reads;
}

/// Returns the parts that `part` is made of by rearranging alone, if any.
static SmallVector<Part> getSources(const Part &part) {
  Operation *op = part.value.getDefiningOp();
  if (isReshape(op))
    if (auto window = part.window.reshape(getShape(op->getOperand(0))))
      return {{op->getOperand(0), *window}};
  if (AffineMap map = getTransposition(op))
    return {{op->getOperand(0), part.window.permute(map)}};
  auto concat = dyn_cast_or_null<tensor::ConcatOp>(op);
  if (!concat || !llvm::all_of(op->getOperandTypes(), hasElements))
    return {};
  SmallVector<Part> sources;
  Window window = part.window;
  for (Value input : concat.getInputs()) {
    window.sizes.assign(getShape(input));
    sources.push_back({input, window});
    window.offset +=
        window.sizes[concat.getDim()] * window.strides[concat.getDim()];
  }
  return sources;
}

static const Part *findSame(ArrayRef<Part> parts, const Window &window) {
  const Part *same = llvm::find_if(parts, [&](const Part &part) {
    return part.window.offset == window.offset &&
           part.window.simplify() == window.simplify();
  });
  return same == parts.end() ? nullptr : same;
}

/// Takes the next state apart until each part is one that is read. Returns
/// nothing if some read is left without a part.
static SmallVector<Part> findWrites(Value next, ArrayRef<Part> reads) {
  SmallVector<Part> writes, pending = {{next, Window::whole(getShape(next))}};
  while (!pending.empty()) {
    Part part = pending.pop_back_val();
    SmallVector<Part> sources = getSources(part);
    if (sources.empty() || findSame(reads, part.window))
      writes.push_back(part);
    else
      llvm::append_range(pending, llvm::reverse(sources));
  }
  if (!llvm::all_of(reads, [&](const Part &read) {
        return findSame(writes, read.window);
      }))
    return {};
  return writes;
}

static Value buildReshape(ImplicitLocOpBuilder &b, Value source, Type type) {
  if (source.getType() == type)
    return source;
  auto getGroups = [](Type shaped) {
    int64_t rank = cast<ShapedType>(shaped).getRank();
    return SmallVector<ReassociationIndices>{
        llvm::to_vector<2>(llvm::seq(rank))};
  };
  auto target = cast<RankedTensorType>(type);
  // A single element passes through rank 0, and the rest through rank 1.
  bool single = target.getNumElements() == 1;
  RankedTensorType flat = single ? target.clone(ArrayRef<int64_t>())
                                 : target.clone({target.getNumElements()});
  SmallVector<ReassociationIndices> none;
  if (source.getType() != flat)
    source = tensor::CollapseShapeOp::create(
        b, flat, source, single ? none : getGroups(source.getType()));
  if (target != flat)
    source = tensor::ExpandShapeOp::create(b, target, source,
                                           single ? none : getGroups(target));
  return source;
}

static void insertPieces(BlockArgument state, OpOperand &next, bool divisible) {
  SmallVector<Part> reads, writes;
  if (divisible && hasElements(state.getType()) &&
      getShape(state) == getShape(next.get())) {
    reads = findReads(state);
    writes = findWrites(next.get(), reads);
  }

  auto b = ImplicitLocOpBuilder::atBlockBegin(state.getLoc(), state.getOwner());
  SmallVector<Value> pieces;
  if (writes.size() < 2) {
    auto unpack = UnpackOp::create(b, state.getType(), state, nullptr);
    state.replaceAllUsesExcept(unpack.getResult(0), unpack);
    b.setInsertionPoint(next.getOwner());
    pieces = {next.get()};
  } else {
    SmallVector<Attribute> layouts;
    SmallVector<Type> types;
    for (const Part &write : writes) {
      types.push_back(write.value.getType());
      layouts.push_back(StridedLayoutAttr::get(
          b.getContext(), write.window.offset, write.window.strides));
    }
    auto unpack = UnpackOp::create(b, types, state, b.getArrayAttr(layouts));
    IRMapping replacements;
    for (Part &read : reads) {
      Value piece =
          unpack.getResult(findSame(writes, read.window) - writes.begin());
      b.setInsertionPointAfterValue(read.value);
      replacements.map(read.value,
                       buildReshape(b, piece, read.value.getType()));
      read.value.replaceAllUsesWith(replacements.lookup(read.value));
    }
    b.setInsertionPoint(next.getOwner());
    for (const Part &write : writes)
      pieces.push_back(replacements.lookupOrDefault(write.value));
  }
  next.set(PackOp::create(b, next.get().getType(), pieces, state));
}

LogicalResult mx::dataflow::splitStates(func::FuncOp function) {
  FailureOr<ModelInterface> interface =
      readInterface(function->getParentOfType<ModuleOp>());
  if (failed(interface))
    return failure();
  auto find = [](ArrayRef<int64_t> ports, int64_t port) {
    return llvm::find(ports, port) - ports.begin();
  };
  for (auto [index, state] : llvm::enumerate(interface->states)) {
    int64_t argument =
        find(interface->argumentPorts, interface->inputs.size() + index);
    int64_t result =
        find(interface->resultPorts, interface->outputs.size() + index);
    if (!isa<RankedTensorType>(function.getArgumentTypes()[argument]))
      return emitError(function.getLoc())
             << "state '" << state.name << "' must be a tensor for a device";
    // The pieces of a stream start as zeros, so a default stays whole.
    insertPieces(function.getArgument(argument),
                 function.front().back().getOpOperand(result),
                 /*divisible=*/!state.defaultValue);
  }
  return success();
}
