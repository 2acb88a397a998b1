//===- Strips.cpp - Chains as loops over their length ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//   %y = scf.for %start = 0 to %length step %width iter_args(%all = %empty) {
//     %part = (the chain, on the slices of its inputs that the strip reads)
//     scf.yield (tensor.insert_slice %part into %all[%start])
//   } {mx.strips}
//
// Upstream's tiling fuses a producer once for each use, and branches where a
// padding may be empty. Here each op is built once, for all its users.
//
//===----------------------------------------------------------------------===//

#include "Convolution.h"
#include "StripChain.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"
#include "mx/Machine/CostModel.h"
#include "mx/Support/Builders.h"
#include "mx/Support/Constants.h"
#include "mx/Support/Views.h"
#include "mx/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::mx {
#define GEN_PASS_DEF_FORMSTRIPS
#include "mx/Transforms/Passes.h.inc"
} // namespace mlir::mx

using namespace mlir;
using namespace mlir::mx;

/// Widths are multiples of this, so that tiles of rows come out even.
static constexpr int64_t kWidthUnit = 24;
/// A static length is cut only into this many strips or more.
static constexpr int64_t kMinStaticStrips = 4;

namespace {

/// Some indexes of one dimension. Equal ranges are often the same values, and
/// the ops between them then still share a kernel.
struct Span {
  Value begin, end, size;

  bool operator==(const Span &) const = default;
};

class StripBuilder {
public:
  explicit StripBuilder(const StripChain &chain)
      : chain(chain), root(chain.links.front().op), b(root->getLoc(), root) {}

  /// Replaces the chain. With no `width`, each call chooses one.
  void run(int64_t width) {
    unsigned dim = chain.links.front().dim;
    Value result = root->getResult(0), length = index(getSize(b, result, dim));
    auto loop = scf::ForOp::create(b, index(0), length,
                                   width ? index(width) : chooseWidth(length),
                                   buildEmptyLike(b, result));
    loop->setAttr(kStripsAttr, b.getUnitAttr());
    b.setInsertionPointToStart(loop.getBody());
    Value start = loop.getInductionVar(), all = loop.getRegionIterArg(0);
    Span strip = spans[result] =
        span(start, min(add(start, loop.getStep()), length));

    for (const StripChain::Link &link : chain.links)
      for (const Window &window : link.windows)
        request(window, spans.at(link.op->getResult(0)));
    for (const StripChain::Link &link : llvm::reverse(chain.links)) {
      Value whole = link.op->getResult(0);
      Value part = build(link.op, link.dim, link.windows, spans.at(whole));
      parts[whole] = part;
    }

    Value part = parts.at(result);
    auto [sizes, offsets, strides] = getPlace(result, dim, strip);
    auto type = cast<ShapedType>(part.getType())
                    .clone(decomposeMixedValues(sizes).first);
    Value inserted = tensor::InsertSliceOp::create(
        b, b.createOrFold<tensor::CastOp>(type, part), all, offsets, sizes,
        strides);
    scf::YieldOp::create(b, inserted);
    result.replaceAllUsesWith(loop.getResult(0));
  }

private:
  Value index(OpFoldResult x) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), x);
  }
  Value index(int64_t x) { return arith::ConstantIndexOp::create(b, x); }
  Value add(Value x, Value y) { return b.createOrFold<arith::AddIOp>(x, y); }
  Value sub(Value x, Value y) { return b.createOrFold<arith::SubIOp>(x, y); }
  Value mul(Value x, Value y) { return b.createOrFold<arith::MulIOp>(x, y); }
  Value div(Value x, Value y) { return b.createOrFold<arith::DivUIOp>(x, y); }
  Value min(Value x, Value y) { return b.createOrFold<arith::MinSIOp>(x, y); }
  Value max(Value x, Value y) { return b.createOrFold<arith::MaxSIOp>(x, y); }
  Value ceilDiv(Value x, Value y) { return div(add(x, sub(y, index(1))), y); }
  Span span(Value begin, Value end) { return {begin, end, sub(end, begin)}; }

  /// Divides `length` evenly into strips of about `kStripBytes`.
  Value chooseWidth(Value length) {
    const StripChain::Link &widest = chain.links[chain.widest];
    Value tensor = widest.op->getResult(0);
    Value elements = index(1), unit = index(kWidthUnit);
    for (auto [dim, size] : llvm::enumerate(getSizes(b, tensor)))
      if (dim != widest.dim)
        elements = mul(elements, index(size));
    double budget =
        kStripBytes /
        (2 * widest.scale * getElementBytes(getElementTypeOrSelf(tensor)));
    Value width = max(div(index(int64_t(budget)), max(elements, index(1))),
                      index(chain.leastWidth));
    Value count = max(div(length, width), index(1));
    return max(mul(ceilDiv(length, mul(count, unit)), unit), unit);
  }

  /// Returns the indexes of its operand that `window` reads for `wanted`.
  Span findSource(const Window &window, Span wanted) {
    if (window.isIdentity())
      return wanted;
    auto [begin, end, size] = wanted;
    if (window.divisor != 1)
      return span(div(begin, index(window.divisor)),
                  ceilDiv(end, index(window.divisor)));
    Value shift = sub(window.offset ? index(window.offset) : index(0),
                      window.padding ? index(window.padding) : index(0));
    begin = add(mul(begin, index(window.stride)), shift);
    end = add(mul(end, index(window.stride)),
              add(shift, index(window.reach + 1 - window.stride)));
    Value length = index(getSize(b, window.operand->get(), window.dim));
    begin = min(max(begin, index(0)), length);
    return span(begin, min(max(end, begin), length));
  }

  void request(const Window &window, Span wanted) {
    Span source = sources[window.operand] = findSource(window, wanted);
    Span &all = spans.try_emplace(window.operand->get(), source).first->second;
    if (all != source)
      all = span(min(all.begin, source.begin), max(all.end, source.end));
  }

  using Place = std::array<SmallVector<OpFoldResult>, 3>;

  /// Returns the sizes, offsets and strides of a part of `tensor`.
  Place getPlace(Value tensor, unsigned dim, Span part) {
    Place place = {getSizes(b, tensor)};
    auto &[sizes, offsets, strides] = place;
    offsets.resize(sizes.size(), b.getIndexAttr(0));
    strides.resize(sizes.size(), b.getIndexAttr(1));
    sizes[dim] = part.size;
    offsets[dim] = part.begin;
    return place;
  }

  static RankedTensorType getPartType(Value tensor, unsigned dim) {
    auto type = cast<RankedTensorType>(tensor.getType());
    SmallVector<int64_t> shape(type.getShape());
    shape[dim] = ShapedType::kDynamic;
    return type.clone(shape);
  }

  /// Returns the part `wanted` of `tensor`.
  Value getPart(Value tensor, unsigned dim, Span wanted) {
    Value part = parts.lookup(tensor);
    if (!part && isUniform(tensor, dim)) {
      Operation *op = tensor.getDefiningOp();
      return build(op, dim, *getWindows(op, dim), wanted);
    }
    if (!part)
      part = buildSlice(b, tensor, dim, wanted.begin, wanted.size);
    else if (Span held = spans.at(tensor); held != wanted)
      part =
          buildSlice(b, part, dim, sub(wanted.begin, held.begin), wanted.size);
    return b.createOrFold<tensor::CastOp>(getPartType(tensor, dim), part);
  }

  /// Builds the part `wanted` of the result of `op`.
  Value build(Operation *op, unsigned dim, ArrayRef<Window> windows,
              Span wanted) {
    SmallVector<Value> operands(op->getOperands());
    Span source;
    for (const Window &window : windows) {
      source = window.isIdentity() ? wanted : sources.at(window.operand);
      operands[window.operand->getOperandNumber()] =
          getPart(window.operand->get(), window.dim, source);
    }
    b.setLoc(op->getLoc());
    Value whole = op->getResult(0);
    RankedTensorType type = getPartType(whole, dim);
    auto resize = [&](SmallVector<OpFoldResult> sizes) {
      sizes[dim] = wanted.size;
      return sizes;
    };
    Value part =
        TypeSwitch<Operation *, Value>(op)
            .Case([&](tensor::EmptyOp op) {
              return tensor::EmptyOp::create(b, resize(op.getMixedSizes()),
                                             type.getElementType());
            })
            .Case([&](tensor::ExpandShapeOp op) {
              return tensor::ExpandShapeOp::create(
                  b, type, operands.front(), op.getReassociationIndices(),
                  resize(op.getMixedOutputShape()));
            })
            .Case([&](tensor::CollapseShapeOp op) {
              Value all = mlir::clone(b, op, type, operands);
              int64_t inner = windows.front().divisor;
              return inner == 1
                         ? all
                         : buildSlice(b, all, dim,
                                      sub(wanted.begin,
                                          mul(source.begin, index(inner))),
                                      wanted.size);
            })
            .Case([&](tensor::ExtractSliceOp op) {
              auto offsets = op.getMixedOffsets(), sizes = op.getMixedSizes();
              offsets[windows.front().dim] = b.getIndexAttr(0);
              sizes[windows.front().dim] = wanted.size;
              return tensor::ExtractSliceOp::create(b, type, operands.front(),
                                                    offsets, sizes,
                                                    op.getMixedStrides());
            })
            .Case([&](tensor::PadOp op) {
              auto low = op.getMixedLowPad(), high = op.getMixedHighPad();
              if (windows.front().padding) {
                Value before =
                    min(max(sub(index(low[dim]), wanted.begin), index(0)),
                        wanted.size);
                low[dim] = before;
                high[dim] = sub(sub(wanted.size, before), source.size);
              }
              return tensor::PadOp::create(b, type, operands.front(), low, high,
                                           op.getConstantPaddingValue());
            })
            .Case([&](linalg::GenericOp op) {
              auto copy = mlir::clone(b, op, type, operands);
              SmallVector<OpFoldResult> offsets(op.getNumLoops());
              offsets[op.getIndexingMapsArray().back().getDimPosition(dim)] =
                  wanted.begin;
              linalg::offsetIndices(b, copy, offsets);
              return copy.getResult(0);
            })
            .Default([&](Operation *op) {
              return mlir::clone(b, op, type, operands)->getResult(0);
            });
    return b.createOrFold<tensor::CastOp>(type, part);
  }

  const StripChain &chain;
  Operation *root;
  ImplicitLocOpBuilder b;
  /// What each window reads, and all that is read of each tensor.
  DenseMap<OpOperand *, Span> sources;
  DenseMap<Value, Span> spans;
  /// What the strip computes of the links' results.
  DenseMap<Value, Value> parts;
};

} // namespace

/// Returns whether the view `tensor` is copied, because no kernel reads through
/// it.
static bool isCopied(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    if (user->getNumResults() == 1 && getViewSource(user->getResult(0)))
      return !isa<linalg::GenericOp>(user) && isCopied(user->getResult(0));
    return !isa<linalg::GenericOp, tensor::ExtractOp>(user);
  });
}

namespace {

struct FormStrips final : mx::impl::FormStripsBase<FormStrips> {
  using Base::Base;

  /// Returns whether `chain` cuts a length, and not a batch or a short size.
  bool isWorthCutting(const StripChain &chain, int64_t size) {
    if (ShapedType::isDynamic(size))
      return chain.links.front().dim || chain.hasHalo;
    if (width)
      return size > width;
    return size >= kMinStaticStrips *
                       std::max({kStripBytes / (2 * chain.columnBytes),
                                 double(chain.leastWidth), double(kWidthUnit)});
  }

  /// Prefers an open size, and then the outer one, whose strips have no gaps.
  std::optional<StripChain> findChain(linalg::GenericOp root,
                                      const ConstantOps &constants) {
    auto type = cast<ShapedType>(root.getType(0));
    for (bool isOpen : {true, false})
      for (auto [dim, size] : llvm::enumerate(type.getShape()))
        if (ShapedType::isDynamic(size) == isOpen && size != 1)
          if (auto chain = StripChain::find(root, dim, constants, width != 0);
              chain && isWorthCutting(*chain, size))
            return chain;
    return std::nullopt;
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (hasResidentState(function) || returnsState(function))
      return;
    ConstantOps constants(function);
    SmallVector<Operation *> ops = getOpsOutsideLoops(function);
    for (Operation *op : llvm::reverse(ops)) {
      if (op->getNumResults() != 1 || constants.contains(op))
        continue;
      // The links of a chain die with its root.
      if (isOpTriviallyDead(op)) {
        op->erase();
        continue;
      }
      auto root = dyn_cast<linalg::GenericOp>(op);
      if (!root || op->getParentOfType<scf::ForOp>() || isWidening(op) ||
          (getViewSource(op->getResult(0)) && !isCopied(op->getResult(0))))
        continue;
      std::optional<StripChain> chain = findChain(root, constants);
      if (!chain)
        continue;
      report(*chain);
      StripBuilder(*chain).run(width);
      op->erase();
    }
  }

  static void report(const StripChain &chain) {
    SetVector<Location> nodes;
    for (const StripChain::Link &link : llvm::reverse(chain.links))
      nodes.insert(link.op->getLoc());
    const StripChain::Link &root = chain.links.front();
    remark::passed(FusedLoc::get(root.op->getContext(), nodes.getArrayRef()),
                   remark::RemarkOpts::name("strips").category("strip"))
        << llvm::formatv("one loop computes strips of axis {0} of the last "
                         "result, which store about {1} bytes for each index",
                         root.dim, int64_t(2 * chain.columnBytes))
               .str();
  }
};

} // namespace
