//===- LinalgRules.cpp - Derivatives of structured ops --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// The scalar rules differentiate a copy of the body, and the op's indexing maps
// say where each derivative goes. That covers three forms of op; any other is
// first turned into loops over scalars.

#include "Arithmetic.h"
#include "BuiltinRules.h"
#include "LinalgBody.h"
#include "mx/Autodiff/ElementwiseRule.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;
using linalg::LinalgOp;

namespace {
enum class Form {
  /// Each element of each result is written once.
  Map,
  /// The result is the init plus a sum of terms.
  Sum,
  /// The result is the largest or the smallest element of an input.
  Extremum
};
} // namespace

/// Whether `operand` is indexed by distinct loops, and by zeros along unit
/// dimensions, so that all of it is visited.
static bool isCovered(LinalgOp op, OpOperand *operand) {
  AffineMap map = op.getMatchingIndexingMap(operand);
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         llvm::all_of(llvm::zip(map.getResults(), op.getShape(operand)),
                      [](auto pair) {
                        auto [expr, size] = pair;
                        return isa<AffineDimExpr>(expr) || size == 1;
                      });
}

static bool usesEveryLoop(AffineMap map) {
  return getUnusedDimsBitVector(map).none();
}

/// If `op` takes the extremum of an input, returns that input's element.
static Value getCandidate(LinalgOp op) {
  Operation *choice = &op.getBlock()->front();
  Value best = op.getMatchingBlockArgument(op.getDpsInitOperand(0));
  if (!isa<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
           arith::MinNumFOp>(choice) ||
      op.getBlock()->getTerminator()->getOperands() != choice->getResults() ||
      llvm::count(choice->getOperands(), best) != 1)
    return {};
  return choice->getOperand(choice->getOperand(0) == best);
}

static std::optional<Form> getForm(LinalgOp op) {
  if (llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
        return isCovered(op, &init) &&
               usesEveryLoop(op.getMatchingIndexingMap(&init));
      }))
    return Form::Map;
  if (getSummand(op))
    return Form::Sum;
  if (isCovered(op, op.getDpsInitOperand(0)) && getCandidate(op))
    return Form::Extremum;
  return std::nullopt;
}

/// Whether `op` reads a tensor other than one element at a time, or branches.
static bool isIntricate(Operation &op) {
  return op.getNumRegions() ||
         (!isa<tensor::ExtractOp, tensor::DimOp>(op) &&
          llvm::any_of(op.getOperandTypes(), llvm::IsaPred<ShapedType>));
}

/// Replaces `op` with one loop for each of its dimensions.
static void scalarize(LinalgOp op, RewriterBase &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  SmallVector<Value> bounds =
      llvm::map_to_vector(op.createLoopRanges(b, b.getLoc()), [&](Range range) {
        return getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size);
      });
  SmallVector<Value> zeros(bounds.size(), arith::ConstantIndexOp::create(b, 0));
  SmallVector<Value> ones(bounds.size(), arith::ConstantIndexOp::create(b, 1));
  auto buildPoint = [&](OpBuilder &, Location, ValueRange point,
                        ValueRange carried) {
    auto getIndexes = [&](OpOperand *operand) {
      return applyMap(b, op.getMatchingIndexingMap(operand), point);
    };
    IRMapping mapping;
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
      Value value =
          op.isDpsInit(operand)
              ? carried[operand->getOperandNumber() - op.getNumDpsInputs()]
              : operand->get();
      if (!op.isScalar(operand))
        value = tensor::ExtractOp::create(b, value, getIndexes(operand));
      mapping.map(op.getMatchingBlockArgument(operand), value);
    }
    for (Operation &inner : op.getBlock()->without_terminator())
      b.clone(inner, mapping);
    scf::ValueVector results;
    for (OpOperand &yielded : op.getBlock()->getTerminator()->getOpOperands()) {
      unsigned number = yielded.getOperandNumber();
      results.push_back(tensor::InsertOp::create(
          b, mapping.lookupOrDefault(yielded.get()), carried[number],
          getIndexes(op.getDpsInitOperand(number))));
    }
    op.getBlock()->walk([&](linalg::IndexOp index) {
      rewriter.replaceOp(mapping.lookup(index.getOperation()),
                         point[index.getDim()]);
    });
    return results;
  };
  rewriter.replaceOp(op, scf::buildLoopNest(b, b.getLoc(), zeros, bounds, ones,
                                            op.getDpsInits(), buildPoint)
                             .results);
}

namespace {
/// What both modes set up for an op.
struct Linearization {
  Linearization(LinalgOp op, Sweep &outer);

  /// Scales the derivative of an extremum's candidate by that one's share of
  /// the result. Equal candidates share equally.
  Value weigh(Value derivative, ImplicitLocOpBuilder &inner);

  LinalgOp op;
  Form form;
  LinalgBody body;
  /// The active values of the copied body.
  Activity activity;
  /// The active values from outside the body.
  SmallVector<Value> captured;
  /// For each result, the scalar of the copied body that goes into it.
  SmallVector<Value> terms;
};
} // namespace

Linearization::Linearization(LinalgOp op, Sweep &outer)
    : op(op), form(*getForm(op)), body(outer.getBuilder(), op) {
  auto copyActivity = [&](ValueRange values) {
    for (Value value : values)
      if (outer.isActive(value))
        activity.insert(body.getCopy(value));
  };
  copyActivity(op.getBlock()->getArguments());
  for (Operation &inner : *op.getBlock())
    copyActivity(inner.getResults());
  SetVector<Value> above;
  getUsedValuesDefinedAbove(op->getRegions(), above);
  captured = llvm::filter_to_vector(
      above, [&](Value value) { return outer.isActive(value); });
  activity.insert_range(captured);

  if (form != Form::Map) {
    terms = {
        body.getCopy(form == Form::Sum ? getSummand(op) : getCandidate(op))};
    return;
  }
  for (auto [yielded, result] : llvm::zip_equal(
           op.getBlock()->getTerminator()->getOperands(), op->getResults())) {
    terms.push_back(body.getCopy(yielded));
    // A rule that needs the result reads it, rather than computing it again.
    if (outer.isActive(result) && yielded.getDefiningOp() &&
        yielded.getParentBlock() == op.getBlock())
      body.bind(terms.back(), result, op.getIndexingMapMatchingResult(result));
  }
}

Value Linearization::weigh(Value derivative, ImplicitLocOpBuilder &inner) {
  if (form != Form::Extremum)
    return derivative;
  AffineMap map = op.getIndexingMapMatchingResult(op->getResult(0));
  Scalar d = {&inner, derivative}, zero = d.constant(0);
  Scalar isBest = {
      &inner, arith::CmpFOp::create(inner, arith::CmpFPredicate::OEQ, terms[0],
                                    body.read(op->getResult(0), map))};
  Value ties = body.buildSum(
      isBest.apply<arith::SelectOp>(d.constant(1), zero).value, map, {});
  Scalar share = d / Scalar{&inner, body.read(ties, map)};
  return isBest.apply<arith::SelectOp>(share, zero).value;
}

static LogicalResult buildLinalgTangent(LinalgOp op, Tangents &outer) {
  Linearization linear(op, outer);
  LinalgBody &body = linear.body;
  Tangents inner(op.getLoc(), linear.activity, outer.getDerivatives());
  for (Value value : linear.captured)
    inner.set(value, outer.get(value));
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    if (Value tangent = outer.get(operand->get()))
      inner.set(body.getCopy(op.getMatchingBlockArgument(operand)),
                body.read(tangent, op.getMatchingIndexingMap(operand)));
  // A rule may replace its op, and with it a term.
  inner.getBuilder().setInsertionPointToEnd(&body.getBlock());
  auto terms = linalg::YieldOp::create(inner.getBuilder(), linear.terms);
  if (failed(inner.sweep(body.getBlock())))
    return failure();

  if (linear.form == Form::Map) {
    llvm::MapVector<AffineMap, SmallVector<OpResult>> groups;
    auto getTangent = [&](OpResult result) {
      return inner.get(terms.getOperand(result.getResultNumber()));
    };
    for (OpResult result : op->getResults())
      if (outer.isActive(result) && getTangent(result))
        groups[op.getIndexingMapMatchingResult(result)].push_back(result);
    for (auto &[map, results] : groups)
      for (auto [result, tangent] : llvm::zip_equal(
               results,
               body.buildMap(llvm::map_to_vector(results, getTangent), map)))
        outer.set(result, tangent);
    return success();
  }

  OpOperand *init = op.getDpsInitOperand(0);
  Value total = outer.get(init->get());
  if (Value tangent = inner.get(terms.getOperand(0))) {
    SmallVector<Value> parts = {linear.weigh(tangent, inner.getBuilder())};
    // The product rule turns a contraction into two.
    if (auto sum = tangent.getDefiningOp<arith::AddFOp>();
        sum && terms.getOperand(0).getDefiningOp<arith::MulFOp>())
      parts = sum->getOperands();
    total = outer.getOrZero(init->get());
    for (Value part : parts)
      total = body.buildSum(part, op.getMatchingIndexingMap(init), total);
  }
  outer.set(op->getResult(0), total);
  return success();
}

/// Adds `scalar`, summed over the loops that `map` lacks, to the adjoint of a
/// tensor or a scalar that was read through `map`.
static void addThrough(Adjoints &outer, LinalgBody &body, Value primal,
                       AffineMap map, Value scalar) {
  ImplicitLocOpBuilder &b = outer.getBuilder();
  if (!isa<TensorType>(primal.getType()))
    outer.add(primal, tensor::ExtractOp::create(
                          b, body.buildSum(scalar, map, {}), ValueRange()));
  else if (map.isProjectedPermutation())
    outer.set(primal, body.buildSum(scalar, map, outer.get(primal)));
  else
    outer.set(primal, scatter(b, body, scalar, map, outer.getOrZero(primal)));
}

static LogicalResult buildLinalgAdjoint(LinalgOp op, ValueRange seeds,
                                        Adjoints &outer) {
  Linearization linear(op, outer);
  LinalgBody &body = linear.body;
  // The scalar sweep stops at a gather, if its tensor is not active there.
  for (Value value : linear.captured)
    if (isa<TensorType>(value.getType()))
      linear.activity.erase(value);
  Adjoints inner(op.getLoc(), linear.activity, outer.getDerivatives());
  inner.getBuilder().setInsertionPointToEnd(&body.getBlock());
  for (auto [result, term, seed] :
       llvm::zip_equal(op->getResults(), linear.terms, seeds))
    if (seed && inner.isActive(term))
      inner.add(
          term,
          linear.weigh(body.read(seed, op.getIndexingMapMatchingResult(result)),
                       inner.getBuilder()));
  if (failed(inner.sweep(body.getBlock())))
    return failure();

  if (linear.form == Form::Sum)
    outer.add(op.getDpsInits()[0], seeds[0]);
  struct Group {
    SmallVector<Value> primals, scalars;
  };
  llvm::MapVector<AffineMap, Group> groups;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value scalar =
        inner.get(body.getCopy(op.getMatchingBlockArgument(operand)));
    AffineMap map = op.getMatchingIndexingMap(operand);
    if (!scalar)
      continue;
    if (op.isScalar(operand) || !map.isPermutation()) {
      addThrough(outer, body, operand->get(), map, scalar);
      continue;
    }
    groups[map].primals.push_back(operand->get());
    groups[map].scalars.push_back(scalar);
  }
  // Adjoints that share work stay in one op. Apart, each reads fewer tensors.
  for (auto &[map, group] : groups) {
    SmallVector<Value> terms;
    if (body.areIndependent(group.scalars))
      for (Value scalar : group.scalars)
        terms.append(body.buildMap(scalar, map));
    else
      terms = body.buildMap(group.scalars, map);
    for (auto [primal, term] : llvm::zip_equal(group.primals, terms))
      outer.add(primal, term);
  }

  for (Value value : linear.captured)
    if (Value scalar = inner.get(value))
      addThrough(outer, body, value,
                 AffineMap::get(op.getNumLoops(), 0, op.getContext()), scalar);
  for (auto original : op.getBlock()->getOps<tensor::ExtractOp>()) {
    Value element = body.getCopy(original), table = original.getTensor();
    if (Value scalar = inner.get(element))
      outer.set(table,
                scatter(outer.getBuilder(), body, scalar,
                        element.getDefiningOp<tensor::ExtractOp>().getIndices(),
                        outer.getOrZero(table)));
  }
  return success();
}

static void reportLinalgDependences(LinalgOp op, DependenceFn report) {
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    report(operand->get(), op.getMatchingBlockArgument(operand));
  bool accumulates = getForm(op) != Form::Map;
  for (auto [result, yielded, init] : llvm::zip(
           op->getResults(), op.getBlock()->getTerminator()->getOperands(),
           op.getDpsInitsMutable())) {
    report(yielded, result);
    if (accumulates) {
      report(init.get(), result);
      report(yielded, op.getMatchingBlockArgument(&init));
    }
  }
}

static LogicalResult decomposeLinalg(LinalgOp op, RewriterBase &rewriter,
                                     const Activity &activity) {
  std::optional<Form> form = getForm(op);
  if (form && llvm::none_of(*op.getBlock(), isIntricate) &&
      (form != Form::Extremum || !activity.contains(op.getDpsInits()[0])))
    return failure();
  scalarize(op, rewriter);
  return success();
}

namespace {
/// One model serves every structured op.
struct StructuredModel : DifferentiableOp::FallbackModel<StructuredModel> {
  void forEachDependence(Operation *op, DependenceFn report) const {
    reportLinalgDependences(cast<LinalgOp>(op), report);
  }
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &activity) const {
    return decomposeLinalg(cast<LinalgOp>(op), rewriter, activity);
  }
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    return buildLinalgTangent(cast<LinalgOp>(op), tangents);
  }
  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    return buildLinalgAdjoint(cast<LinalgOp>(op), seeds, adjoints);
  }
};

struct SoftmaxModel
    : DifferentiableOp::ExternalModel<SoftmaxModel, linalg::SoftmaxOp> {
  LogicalResult decompose(Operation *op, RewriterBase &rewriter,
                          const Activity &) const {
    FailureOr<SmallVector<Value>> results =
        cast<linalg::SoftmaxOp>(op).decomposeOperation(rewriter);
    if (succeeded(results))
      rewriter.replaceOp(op, *results);
    return results;
  }
};
} // namespace

void autodiff::registerLinalgRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    for (RegisteredOperationName name : context->getRegisteredOperations())
      if (name.hasInterface<LinalgOp>() &&
          !name.hasInterface<DifferentiableOp>())
        name.attachInterface<StructuredModel>();
    linalg::SoftmaxOp::attachInterface<SoftmaxModel>(*context);
  });
}
