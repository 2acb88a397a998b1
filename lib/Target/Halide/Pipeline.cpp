//===- Pipeline.cpp - A kernel as a Halide pipeline -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// EmitCpp.cpp prints the calls that this file makes.

#include "Pipeline.h"

#include "BytePairs.h"
#include "HideConstants.h"
#include "LazyCalls.h"
#include "Lower.h"
#include "PanelPrefetch.h"
#include "Prelude.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mx/Dialect/Halide/Expressions.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::mx::halide;
using Halide::Expr;

namespace mx_prelude {

using Halide::Type;
using Row = Expr (*)(Type t, const Expr &a, const Expr &b, const Expr &c);

static constexpr Row kRows[] = {
#define MX_EXPRESSION(Op, condition, ...)                                      \
  [](Type t, const Expr &a, const Expr &b, const Expr &c) -> Expr {            \
    return __VA_ARGS__;                                                        \
  },
#include "mx/Dialect/Halide/Expressions.def"
};

} // namespace mx_prelude

static Halide::Type convertType(Type type) {
  if (type.isIndex())
    return Halide::Int(32);
  int bits = type.getIntOrFloatBitWidth();
  if (isa<FloatType>(type))
    return type.isBF16() ? Halide::BFloat(bits) : Halide::Float(bits);
  return bits == 1 ? Halide::Bool() : Halide::Int(bits);
}

static Expr convertConstant(TypedAttr value) {
  Halide::Type type = convertType(value.getType());
  if (auto real = dyn_cast<FloatAttr>(value))
    return Halide::Internal::make_const(type, real.getValueAsDouble());
  APInt bits = cast<IntegerAttr>(value).getValue();
  return Halide::Internal::make_const(
      type, type.is_bool() ? int64_t(bits.isOne()) : bits.getSExtValue());
}

static Halide::TailStrategy convertTail(Tail tail) {
  switch (tail) {
  case Tail::RoundUp:
    return Halide::TailStrategy::RoundUp;
  case Tail::GuardWithIf:
    return Halide::TailStrategy::GuardWithIf;
  case Tail::Predicate:
    return Halide::TailStrategy::Predicate;
  case Tail::ShiftInwards:
    return Halide::TailStrategy::ShiftInwards;
  }
  llvm_unreachable("unknown tail strategy");
}

static std::vector<Expr> convertStrides(ArrayRef<int64_t> strides) {
  std::vector<Expr> result;
  for (int64_t stride : llvm::reverse(strides))
    result.push_back(ShapedType::isStatic(stride) ? Expr(int(stride)) : Expr());
  return result;
}

namespace {

class PipelineBuilder {
public:
  Halide::Module run(ScheduleOp schedule, const Halide::Target &target) {
    kernel = schedule.getParentOp();
    for (AtomicOp op : schedule.getOps<AtomicOp>())
      if (auto update = op->getOperand(0).getDefiningOp<UpdateOp>();
          update && isa<FloatType>(update.getValues().front().getType()))
        relaxed.insert(update);
    for (auto all = kernel.getVars(); VarOp var : llvm::reverse(all))
      vars.emplace_back(var.getName().str());
    for (BlockArgument argument :
         kernel.getBody()->getArguments().drop_back(kernel.getStores().size()))
      declare(argument);
    for (Operation &op : *kernel.getBody())
      define(&op);
    describeOutputs();
    pipeline = getFunc(kernel.getOutput());
    if (!schedule.getOps<PrefetchPanelOp>().empty())
      arguments.insert(arguments.end(), {prefetchStart, prefetchShare});
    for (Operation &op : *schedule.getBody())
      apply(&op);
    addConstantHiding(pipeline);
    addLazyCalls(pipeline);
    if (kernel->hasAttr(kSmallPairsAttr))
      addBytePairs(pipeline);
    return lower(pipeline, arguments, inputs, kernel.getFunctionName(schedule),
                 relaxed.empty()
                     ? target
                     : target.without_feature(Halide::Target::StrictFloat));
  }

private:
  void declare(BlockArgument argument) {
    std::string name = "in" + std::to_string(argument.getArgNumber());
    auto buffer = dyn_cast<MemRefType>(argument.getType());
    if (!buffer) {
      Halide::Param<> scalar(convertType(argument.getType()), name);
      arguments.push_back(scalar);
      exprs[argument] = scalar;
      return;
    }
    Halide::ImageParam image(convertType(buffer.getElementType()),
                             buffer.getRank(), name);
    mx_prelude::setInputStrides(
        image, convertStrides(buffer.getStridesAndOffset().first));
    arguments.push_back(image);
    inputs.push_back(image.parameter());
    images[argument] = image;
  }

  void describeOutputs() {
    std::vector<Halide::OutputImageParam> buffers =
        getFunc(kernel.getOutput()).output_buffers();
    for (auto [store, buffer] : llvm::zip_equal(kernel.getStores(), buffers))
      mx_prelude::setStrides(buffer, convertStrides(store.getStrides()));
  }

  Expr convertIndex(AffineExpr index, ValueRange operands) {
    if (auto constant = dyn_cast<AffineConstantExpr>(index))
      return int(constant.getValue());
    if (auto dim = dyn_cast<AffineDimExpr>(index))
      return exprs.at(operands[dim.getPosition()]);
    auto binary = cast<AffineBinaryOpExpr>(index);
    Expr a = convertIndex(binary.getLHS(), operands);
    Expr b = convertIndex(binary.getRHS(), operands);
    switch (index.getKind()) {
    case AffineExprKind::Add:
      return a + b;
    case AffineExprKind::Mul:
      return a * b;
    case AffineExprKind::Mod:
      return a % b;
    case AffineExprKind::FloorDiv:
      return a / b;
    default:
      return -(-a / b);
    }
  }

  void assign(Halide::Func func, Operation *stage, ValueRange values) {
    bool needsStrict = !relaxed.empty() && !relaxed.contains(stage);
    std::vector<Expr> elements;
    for (Value value : values) {
      Expr element = exprs.at(value);
      // `strict_float` would visit a shared subexpression once for each path.
      if (needsStrict)
        element = Halide::strict_float(
            Halide::Internal::common_subexpression_elimination(element));
      elements.push_back(element);
    }
    func(vars) = Halide::Tuple(elements);
  }

  /// Makes the reduction domain of `update`, before its first rvar is used.
  void declareDomain(UpdateOp update) {
    Halide::Region ranges;
    for (Value rvar : llvm::reverse(update.getRvars()))
      ranges.emplace_back(0,
                          exprs.at(rvar.getDefiningOp<RVarOp>().getExtent()));
    Halide::RDom domain(ranges);
    for (auto [dim, rvar] : llvm::enumerate(llvm::reverse(update.getRvars()))) {
      exprs[rvar] = domain[dim];
      rvars[rvar.getDefiningOp<RVarOp>().getName()] = domain[dim];
    }
  }

  void define(Operation *operation) {
    TypeSwitch<Operation *>(operation)
        .Case([&](VarOp op) { exprs[op] = Halide::Var(op.getName().str()); })
        .Case([&](RVarOp op) {
          if (op.getUpdate().getRvars().back() == op)
            declareDomain(op.getUpdate());
        })
        .Case([&](LoadOp op) {
          const Halide::ImageParam &image = images.at(op.getBuffer());
          std::vector<Expr> indexes;
          for (unsigned dim : llvm::reverse(llvm::seq(image.dimensions()))) {
            Expr index =
                convertIndex(op.getMap().getResult(dim), op.getIndexes());
            if (op.getAccess().isComputed(dim))
              index = mx_prelude::inside(image, indexes.size(), index);
            indexes.push_back(index);
          }
          exprs[op] = image(indexes);
        })
        .Case([&](FuncOp op) {
          Halide::Func func(op.getName().str());
          assign(func, op, op.getValues());
          stages[op] = {func};
        })
        .Case([&](UpdateOp op) {
          Halide::Func func = getFunc(op.getStage());
          assign(func, op, op.getValues());
          stages[op] = {func, getUpdateIndex(op)};
        })
        .Case([&](RefOp op) {
          Halide::FuncRef ref = getFunc(op.getStage())(vars);
          for (auto [index, value] : llvm::enumerate(op.getValues()))
            exprs[value] = ref.size() == 1 ? Expr(ref) : Expr(ref[index]);
        })
        .Case([&](arith::ConstantOp op) {
          exprs[op] = convertConstant(op.getValue());
        })
        .Case<StoreOp, DistributeOp, ScheduleOp>([](auto) {})
        .Default([&](Operation *op) {
          std::array<Expr, 3> in;
          for (auto [expr, operand] : llvm::zip(in, op->getOperands()))
            expr = exprs.at(operand);
          Value result = op->getResult(0);
          exprs[result] = mx_prelude::kRows[*findExpression(op)](
              convertType(result.getType()), in[0], in[1], in[2]);
        });
  }

  Halide::Func getFunc(Value stage) { return stages.at(stage).func; }

  Halide::Stage getStage(Value stage) {
    auto [func, update] = stages.at(stage);
    return update ? func.update(*update) : Halide::Stage(func);
  }

  static Halide::Var getVar(StringRef name) { return Halide::Var(name.str()); }

  Halide::VarOrRVar getLoop(StringRef name) {
    return rvars.contains(name) ? Halide::VarOrRVar(rvars.at(name))
                                : Halide::VarOrRVar(getVar(name));
  }

  void apply(Operation *directive) {
    Halide::Func func = getFunc(directive->getOperand(0));
    Halide::Stage stage = getStage(directive->getOperand(0));
    TypeSwitch<Operation *>(directive)
        .Case([&](SplitOp op) {
          if (rvars.contains(op.getLoop()))
            for (StringRef name : {op.getOuter(), op.getInner()})
              rvars[name] = Halide::RVar(name.str());
          stage.split(getLoop(op.getLoop()), getLoop(op.getOuter()),
                      getLoop(op.getInner()), int(op.getFactor()),
                      convertTail(op.getTail()));
        })
        .Case([&](ReorderOp op) {
          std::vector<Halide::VarOrRVar> loops;
          for (StringRef name : op.getLoops().getAsValueRange<StringAttr>())
            loops.push_back(getLoop(name));
          stage.reorder(loops);
        })
        .Case([&](ReorderStorageOp op) {
          std::vector<Halide::Var> order;
          for (StringRef name : op.getLoops().getAsValueRange<StringAttr>())
            order.push_back(getVar(name));
          func.reorder_storage(order);
        })
        .Case([&](VectorizeOp op) { stage.vectorize(getLoop(op.getLoop())); })
        .Case([&](UnrollOp op) { stage.unroll(getLoop(op.getLoop())); })
        .Case([&](NeverPartitionOp op) {
          stage.partition(getLoop(op.getLoop()), Halide::Partition::Never);
        })
        .Case([&](AtomicOp) {
          stage.atomic(/*override_associativity_test=*/true);
        })
        .Case([&](ComputeAtOp op) {
          func.compute_at(getFunc(op.getConsumer()), getVar(op.getLoop()))
              .store_in(Halide::MemoryType::Stack);
        })
        .Case([&](BoundOp op) {
          func.bound(getVar(op.getLoop()), 0, int(op.getExtent()));
        })
        .Case([&](BoundExtentOp op) {
          func.bound_extent(getVar(op.getLoop()), int(op.getExtent()));
        })
        .Case([&](BoundStorageOp op) {
          func.bound_storage(getVar(op.getLoop()), int(op.getExtent()));
        })
        .Case([&](AlignMinOp op) {
          mx_prelude::alignMin(func, op.getDimension(), op.getFactor());
        })
        .Case([&](PrefetchPanelOp op) {
          addPanelPrefetch(pipeline,
                           {images.at(op.getBuffer()), int(op.getElements()),
                            int(op.getLines()), prefetchStart, prefetchShare});
        })
        .Case([&](RFactorOp op) {
          Halide::Func partial =
              stage.rfactor(getLoop(op.getLoop()).rvar, getVar(op.getVar()));
          stages[op.getPure()] = {partial};
          stages[op.getUpdate()] = {partial, 0};
        });
  }

  struct Stage {
    Halide::Func func;
    std::optional<int> update;
  };

  KernelOp kernel;
  Halide::Pipeline pipeline;
  Halide::Param<float> prefetchStart{"start"}, prefetchShare{"share"};
  /// The dot products of floats, which Halide only recognises without
  /// `strict_float`. Beside one, each other stage asks for that itself.
  DenseSet<Operation *> relaxed;
  /// Innermost first, as Halide lists dimensions.
  std::vector<Halide::Var> vars;
  std::vector<Halide::Argument> arguments;
  std::vector<Halide::Parameter> inputs;
  DenseMap<Value, Expr> exprs;
  DenseMap<Value, Halide::ImageParam> images;
  DenseMap<Value, Stage> stages;
  llvm::StringMap<Halide::RVar> rvars;
};

} // namespace

Halide::Module mx::halide::lowerSchedule(ScheduleOp schedule,
                                         const Halide::Target &target) {
  return PipelineBuilder().run(schedule, target);
}
