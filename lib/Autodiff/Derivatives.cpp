//===- Derivatives.cpp - Derivatives of functions and calls ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Derivatives.h"
#include "BuiltinRules.h"
#include "LoopRule.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::autodiff;

static BitVector toMask(ArrayRef<unsigned> numbers, unsigned size) {
  BitVector mask(size);
  for (unsigned number : numbers)
    mask.set(number);
  return mask;
}

static bool hasActiveResult(Operation *op, const Activity &activity) {
  return llvm::any_of(op->getResults(),
                      [&](Value result) { return activity.contains(result); });
}

/// Brings `function` into the form that the rules expect, and analyses it.
FailureOr<Activity> Derivatives::prepare(func::FuncOp function,
                                         const DerivativeRequest &request) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError(
        "must be one block to be differentiated; use scf for control flow");
  auto analyze = [&] {
    return analysis.analyze(
        function, toMask(request.arguments, function.getNumArguments()),
        toMask(request.results, function.getNumResults()));
  };

  IRRewriter rewriter(function.getContext());
  FailureOr<Activity> activity;
  for (bool changed = true; changed;) {
    activity = analyze();
    if (failed(activity))
      return failure();
    // Inner ops come first, so that none is listed after it has been erased.
    SmallVector<DifferentiableOp> ops;
    function.walk([&](DifferentiableOp op) {
      if (hasActiveResult(op, *activity))
        ops.push_back(op);
    });
    changed = false;
    for (DifferentiableOp op : ops) {
      rewriter.setInsertionPoint(op);
      changed |= succeeded(op.decompose(rewriter, *activity));
    }
  }
  if (!checkpoint || request.isTangent)
    return activity;

  SmallVector<scf::ForOp> loops;
  function.walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
    if (hasActiveResult(loop, *activity))
      loops.push_back(loop);
    return WalkResult::skip();
  });
  for (scf::ForOp loop : loops) {
    addCheckpoints(loop, *activity);
    activity = analyze();
  }
  return activity;
}

LogicalResult Derivatives::extend(func::FuncOp function,
                                  const DerivativeRequest &request,
                                  AdmitFn admit) {
  FailureOr<Activity> activity = prepare(function, request);
  if (failed(activity))
    return failure();
  Block &body = function.front();
  auto exit = cast<func::ReturnOp>(body.getTerminator());
  auto takeDerivative = [&](ImplicitLocOpBuilder &b, Value primal) {
    return admit(b, primal,
                 body.addArgument(primal.getType(), primal.getLoc()));
  };

  SmallVector<Value> derivatives;
  if (request.isTangent) {
    Tangents tangents(function.getLoc(), std::move(*activity), *this);
    ImplicitLocOpBuilder &b = tangents.getBuilder();
    b.setInsertionPointToStart(&body);
    for (unsigned number : request.arguments) {
      Value primal = body.getArgument(number);
      tangents.set(primal, takeDerivative(b, primal));
    }
    b.setInsertionPoint(exit);
    if (failed(tangents.sweep(body)))
      return failure();
    for (unsigned number : request.results)
      derivatives.push_back(tangents.getOrZero(exit.getOperand(number)));
  } else {
    Adjoints adjoints(function.getLoc(), std::move(*activity), *this);
    ImplicitLocOpBuilder &b = adjoints.getBuilder();
    b.setInsertionPoint(exit);
    for (unsigned number : request.results) {
      Value primal = exit.getOperand(number);
      adjoints.add(primal, takeDerivative(b, primal));
    }
    if (failed(adjoints.sweep(body)))
      return failure();
    for (unsigned number : request.arguments)
      derivatives.push_back(adjoints.getOrZero(body.getArgument(number)));
  }
  exit.getOperandsMutable().append(derivatives);
  function.setType(FunctionType::get(
      function.getContext(), body.getArgumentTypes(), exit.getOperandTypes()));
  return success();
}

/// Drops the primal results of a callee's adjoint, and the work that only they
/// need. The caller has made the primal call, so effects are dropped too.
static void dropPrimalResults(func::FuncOp adjoint, unsigned count) {
  Block &body = adjoint.front();
  body.getTerminator()->eraseOperands(0, count);
  adjoint.setType(
      FunctionType::get(adjoint.getContext(), adjoint.getArgumentTypes(),
                        adjoint.getResultTypes().drop_front(count)));
  for (Operation &op :
       llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(body))))
    if (op.use_empty())
      op.erase();
}

LogicalResult Derivatives::differentiate(func::FuncOp function,
                                         const DerivativeRequest &request,
                                         AdmitFn admit) {
  if (failed(extend(function, request, admit)))
    return failure();
  for (; !pending.empty(); pending.pop_front()) {
    auto [callee, wanted] = pending.front();
    unsigned numResults = callee.getNumResults();
    if (failed(extend(callee, wanted, [](auto &, Value, Value derivative) {
          return derivative;
        })))
      return failure();
    if (!wanted.isTangent)
      dropPrimalResults(callee, numResults);
  }
  return success();
}

FailureOr<func::FuncOp>
Derivatives::getCallee(func::CallOp call, const DerivativeRequest &request) {
  auto primal = symbols.lookup<func::FuncOp>(call.getCallee());
  if (!primal || primal.isExternal())
    return call.emitOpError("must be differentiated, but its callee ")
           << call.getCalleeAttr() << " has no body";
  func::FuncOp &callee = callees[{primal, request.arguments, request.results}];
  if (callee)
    return callee;

  callee = primal.clone();
  callee.setSymName(
      (primal.getSymName() + (request.isTangent ? "_tangent" : "_adjoint"))
          .str());
  callee.setPrivate();
  callee.removeArgAttrsAttr();
  callee.removeResAttrsAttr();
  symbols.insert(callee, ++primal->getIterator());
  pending.emplace_back(callee, request);
  return callee;
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

static SmallVector<unsigned> findAll(ValueRange values,
                                     function_ref<bool(Value)> test) {
  return llvm::filter_to_vector(llvm::seq<unsigned>(values.size()),
                                [&](unsigned i) { return test(values[i]); });
}

namespace {
struct CallModel : DifferentiableOp::ExternalModel<CallModel, func::CallOp> {
  LogicalResult buildTangent(Operation *op, Tangents &tangents) const {
    DerivativeRequest request = {
        /*isTangent=*/true,
        findAll(op->getOperands(),
                [&](Value x) { return bool(tangents.get(x)); }),
        findAll(op->getResults(),
                [&](Value x) { return tangents.isActive(x); })};
    FailureOr<func::FuncOp> callee =
        tangents.getDerivatives().getCallee(cast<func::CallOp>(op), request);
    if (failed(callee))
      return failure();

    SmallVector<Value> operands = op->getOperands();
    SmallVector<Type> types(op->getResultTypes());
    for (unsigned number : request.arguments)
      operands.push_back(tangents.get(op->getOperand(number)));
    for (unsigned number : request.results)
      types.push_back(op->getResult(number).getType());
    auto call = func::CallOp::create(tangents.getBuilder(),
                                     callee->getSymName(), types, operands);
    tangents.replaceOp(op, call);
    for (auto [number, tangent] :
         llvm::zip_equal(request.results,
                         call.getResults().take_back(request.results.size())))
      tangents.set(call.getResult(number), tangent);
    return success();
  }

  LogicalResult buildAdjoint(Operation *op, ValueRange seeds,
                             Adjoints &adjoints) const {
    DerivativeRequest request = {
        /*isTangent=*/false,
        findAll(op->getOperands(),
                [&](Value x) { return adjoints.isActive(x); }),
        findAll(seeds, [](Value seed) { return bool(seed); })};
    FailureOr<func::FuncOp> callee =
        adjoints.getDerivatives().getCallee(cast<func::CallOp>(op), request);
    if (failed(callee))
      return failure();

    SmallVector<Value> operands = op->getOperands();
    SmallVector<Type> types;
    for (unsigned number : request.results)
      operands.push_back(seeds[number]);
    for (unsigned number : request.arguments)
      types.push_back(op->getOperand(number).getType());
    auto call = func::CallOp::create(adjoints.getBuilder(),
                                     callee->getSymName(), types, operands);
    for (auto [number, term] :
         llvm::zip_equal(request.arguments, call.getResults()))
      adjoints.add(op->getOperand(number), term);
    return success();
  }
};
} // namespace

void autodiff::registerCallRule(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, func::FuncDialect *) {
    func::CallOp::attachInterface<CallModel>(*context);
  });
}
