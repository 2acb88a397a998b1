//===- Linalg.cpp - Products, convolutions and reshapes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Translator.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mx_dnnl;

Activation mx_dnnl::getActivation(OperatorOp op) {
  return llvm::StringSwitch<Activation>(op.getKind())
      .Case("Relu", Activation::Relu)
      .Case("Tanh", Activation::Tanh)
      .Case("Sigmoid", Activation::Sigmoid)
      .Default(Activation::None);
}

ValueId Translator::translateReshape(Operation *op) {
  if (isa<tensor::CastOp>(op))
    return translate(op->getOperand(0));
  Instruction reshape{Opcode::Reshape};
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    reshape.operands[0] = translate(expand.getSrc());
    setShape(reshape, expand.getMixedOutputShape());
  } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    reshape.operands[0] = translate(collapse.getSrc());
    for (ReassociationIndices &group : collapse.getReassociationIndices())
      reshape.shape[reshape.rank++] = {
          1, reshape.operands[0], int32_t(group[0]), int32_t(group.size())};
  } else {
    return refuse("oneDNN has nothing for " + op->getName().getStringRef());
  }
  return add(reshape);
}

/// Numbers the loops by the result's dimensions. Any other is the summed one.
void Translator::setLoops(int32_t *loops, AffineMap map, AffineMap resultMap) {
  for (auto [dim, index] : llvm::enumerate(map.getResults())) {
    if (dim < kMaxRank && index == 0)
      loops[dim] = kNone;
    else if (dim < kMaxRank && isa<AffineDimExpr>(index))
      loops[dim] = resultMap.getResultPosition(index).value_or(
          resultMap.getNumResults());
    else
      refuse("it computes an index");
  }
}

static bool isBroadcast(linalg::LinalgOp op) {
  return op && op->getNumOperands() == 2 && op.getNumReductionLoops() == 0 &&
         op.getNumDpsInputs() == 1 &&
         op.getBlock()->back().getOperand(0) == op.getBlock()->getArgument(0);
}

/// Takes the result's shape and first value from a broadcast, or from a tensor.
void Translator::setInit(Instruction &instruction, Value init) {
  init = resolve(init);
  auto broadcast = init.getDefiningOp<linalg::LinalgOp>();
  auto empty = isBroadcast(broadcast)
                   ? broadcast.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>()
                   : nullptr;
  if (empty) {
    SmallVector<AffineMap> maps = broadcast.getIndexingMapsArray();
    instruction.operands[2] = translate(broadcast->getOperand(0));
    setLoops(instruction.loops[2], maps[0], maps[1]);
    setShape(instruction, empty.getMixedSizes());
    return;
  }
  instruction.operands[2] = translate(init);
  instruction.rank = cast<ShapedType>(init.getType()).getRank();
  for (int32_t dim : llvm::seq(instruction.rank)) {
    instruction.loops[2][dim] = dim;
    instruction.shape[dim] = {1, instruction.operands[2], dim, 1};
  }
}

static bool isContraction(linalg::LinalgOp op) {
  return op->getNumOperands() == 3 && op.getNumDpsInputs() == 2 &&
         op.getIndexingMapsArray()[2].isProjectedPermutation() &&
         linalg::detail::isContractionBody(
             *op.getBlock(), [](Operation *multiply, Operation *add) {
               return isa<arith::MulFOp>(multiply) && isa<arith::AddFOp>(add);
             });
}

Instruction Translator::translateLinalg(linalg::LinalgOp op) {
  if (isBroadcast(op) && op.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>()) {
    Instruction broadcast{Opcode::Broadcast};
    setInit(broadcast, op->getResult(0));
    return broadcast;
  }
  Instruction product{Opcode::Product};
  if (!isContraction(op)) {
    refuse("it is more than a product or a convolution");
    return product;
  }
  setInit(product, op.getDpsInits()[0]);
  if (cast<OperatorOp>(op->getParentOp()).getKind() == "Conv") {
    setWindow(product, op);
    return product;
  }
  if (op.getNumReductionLoops() != 1)
    refuse("it sums over other than one dimension");
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (int operand : {0, 1}) {
    product.operands[operand] = translate(op->getOperand(operand));
    setLoops(product.loops[operand], maps[operand], maps[2]);
  }
  return product;
}

/// A Conv pads its image [N, C, ...], gives any groups a dimension of their
/// own, and contracts with the filter [(G,) M, C, ...].
void Translator::setWindow(Instruction &convolution, linalg::LinalgOp op) {
  Value image = op->getOperand(0), filter = op->getOperand(1);
  ArrayRef<int64_t> filterShape = cast<ShapedType>(filter.getType()).getShape();
  int64_t rank = op.getNumReductionLoops() - 1;
  if (rank < 1 || rank > 3 || ShapedType::isDynamicShape(filterShape) ||
      llvm::is_contained(filterShape, 0)) {
    refuse("its filter is dynamic or empty, or has over three dimensions");
    return;
  }
  convolution.opcode = Opcode::Convolution;
  convolution.windowRank = rank;
  convolution.groups = std::ssize(filterShape) == rank + 3 ? filterShape[0] : 1;

  // A step of an output's loop moves by the stride, and of a filter's by the
  // dilation.
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto getStep = [&](int64_t dim, AffineMap loops) {
    SmallVector<int64_t> point(op.getNumLoops());
    point[loops.getDimPosition(loops.getNumResults() - rank + dim)] = 1;
    return maps[0].compose(point)[maps[0].getNumResults() - rank + dim];
  };
  for (int64_t dim : llvm::seq(rank)) {
    convolution.strides[dim] = std::max<int64_t>(getStep(dim, maps[2]), 1);
    convolution.dilations[dim] = std::max<int64_t>(getStep(dim, maps[1]), 1);
  }

  while (isa_and_nonnull<tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                         tensor::CastOp>(image.getDefiningOp()))
    image = image.getDefiningOp()->getOperand(0);
  if (auto pad = image.getDefiningOp<tensor::PadOp>()) {
    if (pad->getNumOperands() != 1)
      refuse("its padding depends on the size of its input");
    llvm::copy(pad.getStaticLow().take_back(rank), convolution.padLow);
    llvm::copy(pad.getStaticHigh().take_back(rank), convolution.padHigh);
    image = pad.getSource();
  }
  convolution.operands[0] = translate(image);
  convolution.operands[1] = translate(filter);
}

/// A product, the addition of a bias and perhaps an activation, as `ClaimDense`
/// claims them, are one instruction.
ValueId Translator::translateDense(OperatorOp dense) {
  SmallVector<OperatorOp> members(dense.getOps<OperatorOp>());
  auto product =
      resolve(members[0].getResult(0)).getDefiningOp<linalg::LinalgOp>();
  auto sum = resolve(members[1].getResult(0)).getDefiningOp<linalg::LinalgOp>();
  if (!product || !sum || sum.getNumDpsInputs() != 2)
    return refuse("its product or its sum is not one op");
  auto fill = resolve(product.getDpsInits()[0]).getDefiningOp<linalg::FillOp>();
  if (!fill || !matchPattern(fill.value(), m_AnyZeroFloat()))
    return refuse("its product has a bias of its own");

  int bias = resolve(sum->getOperand(0)) == product->getResult(0);
  SmallVector<AffineMap> maps = sum.getIndexingMapsArray();
  if (maps[1 - bias] != maps[2] ||
      resolve(sum->getOperand(bias)) == product->getResult(0))
    return refuse("its sum broadcasts the product");

  Instruction instruction = translateLinalg(product);
  instruction.operands[2] = translate(sum->getOperand(bias));
  setLoops(instruction.loops[2], maps[bias], maps[2]);
  instruction.activation = getActivation(members.back());
  return add(instruction);
}
