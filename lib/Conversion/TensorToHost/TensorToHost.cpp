//===- TensorToHost.cpp - From tensors to buffers -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bufferizer.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mx/Conversion/TensorToHost/Passes.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Signature.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::mx {
#define GEN_PASS_DEF_CONVERTTENSORTOHOSTPASS
#include "mx/Conversion/TensorToHost/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// A larger splat is filled in at run time instead of stored in the library.
static constexpr int64_t kMaxStoredSplat = 1 << 14;

/// Builds `source` inserted into `dest` at `offsets`.
static Value buildInsert(ImplicitLocOpBuilder &b, Value source, Value dest,
                         ArrayRef<OpFoldResult> offsets) {
  SmallVector<OpFoldResult> steps(offsets.size(), b.getIndexAttr(1));
  return tensor::InsertSliceOp::create(
      b, source, dest, offsets, tensor::getMixedSizes(b, b.getLoc(), source),
      steps);
}

static OpFoldResult buildSum(ImplicitLocOpBuilder &b, OpFoldResult lhs,
                             OpFoldResult rhs) {
  return getAsOpFoldResult(b.createOrFold<arith::AddIOp>(
      getValueOrCreateConstantIndexOp(b, b.getLoc(), lhs),
      getValueOrCreateConstantIndexOp(b, b.getLoc(), rhs)));
}

static Value decomposeConcat(ImplicitLocOpBuilder &b, tensor::ConcatOp op) {
  SmallVector<OpFoldResult> starts = {b.getIndexAttr(0)};
  for (Value input : op.getInputs())
    starts.push_back(
        buildSum(b, starts.back(),
                 tensor::getMixedSize(b, b.getLoc(), input, op.getDim())));
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), op.getInputs().front());
  sizes[op.getDim()] = starts.back();
  Value result =
      tensor::EmptyOp::create(b, sizes, op.getType().getElementType());
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  for (auto [input, start] : llvm::zip(op.getInputs(), starts)) {
    offsets[op.getDim()] = start;
    result = buildInsert(b, input, result, offsets);
  }
  return result;
}

static Value decomposePad(ImplicitLocOpBuilder &b, tensor::PadOp op) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), op.getSource());
  for (auto [size, low, high] :
       llvm::zip(sizes, op.getMixedLowPad(), op.getMixedHighPad()))
    size = buildSum(b, size, buildSum(b, low, high));
  return buildInsert(b, op.getSource(), buildFromBody(b, sizes, *op.getBody()),
                     op.getMixedLowPad());
}

/// Returns an op that builds a whole new tensor as writes into an empty one, or
/// null if it is no such op.
static Value decompose(ImplicitLocOpBuilder &b, Operation *op) {
  auto getSizes = [&](ValueRange dynamicSizes) {
    return getMixedValues(cast<ShapedType>(op->getResultTypes()[0]).getShape(),
                          dynamicSizes, b);
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](tensor::ConcatOp op) { return decomposeConcat(b, op); })
      .Case([&](tensor::PadOp op) { return decomposePad(b, op); })
      .Case([&](linalg::SoftmaxOp op) {
        return op.decomposeOperation(b)->front();
      })
      .Case([&](tensor::GenerateOp op) {
        return buildFromBody(b, getSizes(op.getDynamicExtents()),
                             op.getBody().front());
      })
      .Case([&](tensor::SplatOp op) {
        return buildFill(b, getSizes(op.getDynamicSizes()), op.getInput());
      })
      .Case([&](tensor::FromElementsOp op) {
        RankedTensorType type = op.getType();
        Value result = tensor::EmptyOp::create(b, type, ValueRange());
        for (auto [position, scalar] : llvm::enumerate(op.getElements())) {
          SmallVector<OpFoldResult> at = getAsIndexOpFoldResult(
              b.getContext(),
              delinearize(position, computeStrides(type.getShape())));
          result = tensor::InsertOp::create(
              b, scalar, result,
              getValueOrCreateConstantIndexOp(b, b.getLoc(), at));
        }
        return result;
      })
      .Case([&](arith::ConstantOp op) {
        std::optional<ConstantData> data = readConstant(op.getValue());
        if (!data || !data->isSplat ||
            data->type.getNumElements() <= kMaxStoredSplat)
          return Value();
        return buildFill(b, getSizes({}),
                         arith::ConstantOp::create(b, data->getElement(0)));
      })
      .Default([](Operation *) { return Value(); });
}

static LogicalResult verifyEntry(func::FuncOp entry) {
  for (Type type : llvm::concat<const Type>(entry.getArgumentTypes(),
                                            entry.getResultTypes())) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor || !tensor.getElementType().isIntOrIndexOrFloat())
      return entry.emitError("a model's inputs and outputs must be ranked "
                             "tensors of numbers, but one is ")
             << type;
  }
  if (!entry.getBody().hasOneBlock())
    return entry.emitError("a model's control flow must be structured");
  return failure(
      entry
          .walk([](Operation *op) {
            for (auto tensor : llvm::map_range(op->getResultTypes(),
                                               llvm::DynCastTo<TensorType>))
              if (tensor && (!tensor.hasRank() ||
                             !tensor.getElementType().isIntOrIndexOrFloat()))
                return WalkResult(
                    op->emitOpError("must give ranked tensors of numbers"));
            return WalkResult::advance();
          })
          .wasInterrupted());
}

namespace {

struct ConvertTensorToHostPass final
    : mx::impl::ConvertTensorToHostPassBase<ConvertTensorToHostPass> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = getEntryFunction(getOperation());
    if (failed(entry) || failed(verifyEntry(*entry)))
      return signalPassFailure();

    entry->walk([](Operation *op) {
      ImplicitLocOpBuilder b(op->getLoc(), op);
      if (Value result = decompose(b, op)) {
        op->getResult(0).replaceAllUsesWith(
            b.createOrFold<tensor::CastOp>(op->getResultTypes()[0], result));
        op->erase();
      }
    });

    OpBuilder b(*entry);
    auto main = func::FuncOp::create(b, entry->getLoc(), host::kMainName,
                                     b.getFunctionType({}, {}));
    if (failed(Bufferizer(*entry, main).run())) {
      main.erase();
      return signalPassFailure();
    }
    entry->erase();
    // The library has one entry point.
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function != main)
        function.setPrivate();
  }
};

} // namespace
