//===- KernelBuilder.cpp - The algorithm of a group -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Sums come first. They start at zero and read only memory, so a tile of them
// may hang over the edge of the output; their initial values are added with the
// rest of the element-wise work, in the output func.

#include "KernelBuilder.h"

#include "Extents.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mx/Support/Builders.h"
#include "mx/Transforms/Contractions.h"

using namespace mlir;
using namespace mlir::mx;

static MemRefType getBufferType(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return MemRefType::get(type.getShape(), type.getElementType());
}

namespace {

/// A func of running sums, and the members that each add to some of them.
struct Sums {
  SmallVector<Type> types;
  SmallVector<const Member *> members;
};

/// A member's result that a func of sums holds.
struct Slot {
  unsigned func, element;
  /// What the first sum of a chain starts from.
  const Member *first;
  unsigned firstResult;
};

class KernelBuilder {
public:
  explicit KernelBuilder(const Group &group)
      : group(group), last(group.members.back().op),
        b(last->getLoc(), last->getContext()) {}

  BuiltKernel run() {
    bool reduces = llvm::any_of(
        group.members, [](auto &member) { return !member.rvarSizes.empty(); });
    built.kernel = halide::KernelOp::create(b, reduces ? "reduce" : "map");
    body = b.createBlock(&built.kernel->getRegion());
    buildVars();
    assignSlots();
    for (const Sums &func : sums)
      totals.push_back(buildSums(func));
    for (const Member &member : group.members)
      buildMember(member);
    buildOutput();

    IRRewriter rewriter(b.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, *built.kernel);
    return std::move(built);
  }

private:
  std::string getName(StringRef stem) {
    int count = ++names[stem];
    return count == 1 ? stem.str() : (stem + Twine(count)).str();
  }

  void buildVars() {
    for (auto [index, size] : llvm::enumerate(group.sizes)) {
      size_t depth = group.sizes.size() - 1 - index;
      std::string name = depth < 3 ? std::string(1, "xyz"[depth])
                                   : "w" + std::to_string(depth - 2);
      auto var = halide::VarOp::create(b, b.getIndexType(), name, nullptr);
      describeExtent(var, size, last);
      vars.push_back(var);
    }
    if (vars.empty())
      halide::VarOp::create(b, b.getIndexType(), "x", b.getI64IntegerAttr(1));
  }

  //===--------------------------------------------------------------------===//
  // The host's values
  //===--------------------------------------------------------------------===//

  Value getArgument(Value input) {
    Value &argument = arguments[input];
    if (!argument) {
      argument = body->insertArgument(built.inputs.size(),
                                      isa<ShapedType>(input.getType())
                                          ? getBufferType(input)
                                          : input.getType(),
                                      input.getLoc());
      built.inputs.push_back(input);
    }
    return argument;
  }

  Value getScalar(OpFoldResult scalar) {
    auto value = dyn_cast<Value>(scalar);
    Attribute constant = dyn_cast<Attribute>(scalar);
    if (!value || matchPattern(value, m_Constant(&constant)))
      if (isa<IntegerAttr, FloatAttr>(constant))
        return arith::ConstantOp::create(b, cast<TypedAttr>(constant));
    return getArgument(value);
  }

  /// Returns `view` as a map without symbols, and its operands.
  std::pair<AffineMap, SmallVector<Value>> getAccess(const View &view,
                                                     SmallVector<Value> point) {
    point.resize(view.map.getNumDims());
    SmallVector<AffineExpr> symbols;
    for (Value symbol : view.symbols) {
      symbols.push_back(b.getAffineDimExpr(point.size()));
      point.push_back(getArgument(symbol));
    }
    AffineMap map =
        view.map.replaceDimsAndSymbols({}, symbols, point.size(), 0);
    SmallVector<Value> used;
    for (auto [dim, index] : llvm::enumerate(point))
      if (map.isFunctionOfDim(dim))
        used.push_back(index);
    return {compressUnusedDims(map), used};
  }

  Value buildLoad(const View &view, ArrayRef<Value> point) {
    Value source = view.source;
    if (!isa<ShapedType>(source.getType()))
      return getScalar(source);
    if (SplatElementsAttr splat; matchPattern(source, m_Constant(&splat)))
      return getScalar(splat.getSplatValue<Attribute>());
    if (source.getDefiningOp<tensor::EmptyOp>())
      return getScalar(b.getZeroAttr(getElementTypeOrSelf(source)));
    if (auto single = source.getDefiningOp<tensor::FromElementsOp>();
        single && single.getElements().size() == 1)
      return getScalar(single.getElements().front());
    Value buffer = getArgument(source);
    auto [map, indexes] = getAccess(view, llvm::to_vector(point));
    return halide::LoadOp::create(b, getElementTypeOrSelf(buffer), buffer, map,
                                  indexes);
  }

  //===--------------------------------------------------------------------===//
  // Bodies
  //===--------------------------------------------------------------------===//

  /// Returns `index` in terms of `operands`, if it is linear in vars and
  /// arguments.
  AffineExpr getLinearIndex(Value index, SmallVectorImpl<Value> &operands) {
    if (!index.getType().isIndex())
      return {};
    if (std::optional<int64_t> constant = getConstantIntValue(index))
      return b.getAffineConstantExpr(*constant);
    Operation *op = index.getDefiningOp();
    if (!op || isa<halide::VarOp, halide::RVarOp>(op)) {
      if (!llvm::is_contained(operands, index))
        operands.push_back(index);
      return b.getAffineDimExpr(llvm::find(operands, index) - operands.begin());
    }
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
      return {};
    AffineExpr lhs = getLinearIndex(op->getOperand(0), operands);
    AffineExpr rhs = getLinearIndex(op->getOperand(1), operands);
    if (!lhs || !rhs)
      return {};
    if (!isa<arith::MulIOp>(op))
      return isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs;
    return isa<AffineConstantExpr>(rhs) ? lhs * rhs : AffineExpr();
  }

  /// Builds a `tensor.extract`. Halide needs bounds for each index, so those
  /// that are not linear are clamped.
  Value buildGather(tensor::ExtractOp op, IRMapping &mapping) {
    SmallVector<Value> operands;
    SmallVector<AffineExpr> indexes;
    for (auto [dim, original] : llvm::enumerate(op.getIndices())) {
      Value index = mapping.lookup(original);
      indexes.push_back(getLinearIndex(index, operands));
      if (indexes.back())
        continue;
      ImplicitLocOpBuilder host(op.getLoc(), last);
      Value highest = b.createOrFold<arith::SubIOp>(
          getScalar(getSize(host, op.getTensor(), dim)),
          getScalar(b.getIndexAttr(1)));
      // Narrowing saturates, so the clamp may follow it.
      index = getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(),
                                              index);
      index = arith::MinSIOp::create(b, index, highest);
      index = arith::MaxSIOp::create(b, index, getScalar(b.getIndexAttr(0)));
      indexes.back() = b.getAffineDimExpr(operands.size());
      operands.push_back(index);
    }
    return buildLoad({op.getTensor(), AffineMap::get(operands.size(), 0,
                                                     indexes, b.getContext())},
                     operands);
  }

  /// Copies a scalar op. An index that comes from data may be anything, so it
  /// keeps its 64 bits until it has been clamped.
  Value buildExpression(Operation &op, IRMapping &mapping) {
    auto operands = llvm::map_to_vector(
        op.getOperands(), [&](Value value) { return mapping.lookup(value); });
    Type type = op.getResult(0).getType(), wide = b.getI64Type();
    bool isCast = isa<arith::IndexCastOp, arith::IndexCastUIOp>(op);
    if (isCast ? operands.front().getType().isIndex()
               : TypeRange(operands) == op.getOperandTypes())
      return b.clone(op, mapping)->getResult(0);
    type = type.isIndex() ? wide : type;
    if (isCast)
      return convertScalarToDtype(b, b.getLoc(), operands.front(), type,
                                  isa<arith::IndexCastUIOp>(op));
    for (Value &operand : operands)
      if (operand.getType().isIndex())
        operand = b.createOrFold<arith::IndexCastOp>(wide, operand);
    return clone(b, &op, type, operands)->getResult(0);
  }

  SmallVector<Value> getPoint(const Member &member) {
    return llvm::map_to_vector(member.order,
                               [&](unsigned var) { return vars[var]; });
  }

  Value buildRead(const Member::Read &read, ArrayRef<Value> point) {
    return read.isFused ? elements.at(read.view.source)
                        : buildLoad(read.view, point);
  }

  Value buildInit(const Member &member, unsigned result) {
    const Member::Read &read = member.getInit(result);
    if (read.view.source)
      return buildRead(read, getPoint(member));
    return getScalar(
        b.getZeroAttr(getElementTypeOrSelf(member.op->getResult(result))));
  }

  /// Builds what a generic yields at `point`, given the values of its results.
  SmallVector<Value> buildBody(const Member &member, ArrayRef<Value> point,
                               ValueRange running) {
    Block *block = member.getGeneric().getBody();
    b.setLoc(member.op->getLoc());
    IRMapping mapping;
    mapping.map(block->getArguments().take_back(running.size()), running);
    for (auto [argument, read] : llvm::zip(
             block->getArguments().drop_back(running.size()), member.reads))
      if (read.view.source)
        mapping.map(argument, buildRead(read, point));

    for (Operation &op : *block) {
      for (Value operand : op.getOperands())
        if (!mapping.contains(operand) && !isa<ShapedType>(operand.getType()))
          mapping.map(operand, getScalar(operand));
      if (auto index = dyn_cast<linalg::IndexOp>(op))
        mapping.map(index,
                    affine::expandAffineExpr(
                        b, op.getLoc(), member.loops.getResult(index.getDim()),
                        point, {}));
      else if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        mapping.map(extract, buildGather(extract, mapping));
      else if (!isa<linalg::YieldOp>(op))
        mapping.map(op.getResult(0), buildExpression(op, mapping));
    }
    return llvm::map_to_vector(
        block->getTerminator()->getOperands(),
        [&](Value value) { return mapping.lookup(value); });
  }

  //===--------------------------------------------------------------------===//
  // Funcs
  //===--------------------------------------------------------------------===//

  SmallVector<Value> buildRef(Value stage) {
    return halide::RefOp::create(
               b, halide::getFunc(stage).getValues().getTypes(), stage)
        .getValues();
  }

  /// Reduces `member` into the elements `targets` of `stage`.
  Value buildUpdate(const Member &member, Value stage,
                    ArrayRef<unsigned> targets) {
    SmallVector<Value> point = getPoint(member), rvars;
    for (Value extent : llvm::map_to_vector(
             member.rvarSizes, [&](auto size) { return getScalar(size); }))
      rvars.push_back(
          halide::RVarOp::create(b, b.getIndexType(), getName("k"), extent));
    llvm::append_range(point, rvars);

    SmallVector<Value> values = buildRef(stage);
    SmallVector<Value> next = buildBody(
        member, point,
        llvm::map_to_vector(targets, [&](unsigned at) { return values[at]; }));
    // Halide finds an update's domain in its expressions.
    if (llvm::all_of(rvars, std::mem_fn(&Value::use_empty)))
      next.front() = arith::SelectOp::create(
          b,
          arith::CmpIOp::create(b, arith::CmpIPredicate::sge, rvars.front(),
                                getScalar(b.getIndexAttr(0))),
          next.front(), values[targets.front()]);
    for (auto [target, value] : llvm::zip_equal(targets, next))
      values[target] = value;
    return halide::UpdateOp::create(b, stageType, stage, rvars, values);
  }

  /// Gives each sum an element of a func. One that starts from another sum,
  /// which nothing else reads, goes on in the same element.
  void assignSlots() {
    DenseMap<Value, int> readers;
    for (const Member &member : group.members)
      for (const Member::Read &read : member.reads)
        readers[read.view.source] += read.isFused;

    for (const Member &member : group.members) {
      if (!member.isSum())
        continue;
      std::optional<unsigned> func;
      for (OpResult result : member.op->getResults()) {
        Value init = member.getInit(result.getResultNumber()).view.source;
        if (slots.contains(init) && readers[init] == 1 &&
            !group.stored.contains(init) &&
            func.value_or(slots.at(init).func) == slots.at(init).func) {
          Slot slot = slots.at(init);
          func = slot.func;
          slots[result] = slot;
          continued.insert(init);
        }
      }
      if (!func) {
        func = sums.size();
        sums.emplace_back();
      }
      sums[*func].members.push_back(&member);
      SmallVector<Type> &types = sums[*func].types;
      for (OpResult result : member.op->getResults())
        if (slots
                .try_emplace(result, Slot{*func, unsigned(types.size()),
                                          &member, result.getResultNumber()})
                .second)
          types.push_back(getElementTypeOrSelf(result));
    }
  }

  SmallVector<Value> buildSums(const Sums &func) {
    Value stage =
        halide::FuncOp::create(b, stageType, getName("sums"),
                               llvm::map_to_vector(func.types, [&](Type type) {
                                 return getScalar(b.getZeroAttr(type));
                               }));
    for (const Member *member : func.members)
      stage = buildUpdate(
          *member, stage,
          llvm::map_to_vector(member->op->getResults(), [&](Value result) {
            return slots.at(result).element;
          }));
    return buildRef(stage);
  }

  Value finishSum(const Member &member, unsigned result) {
    if (continued.contains(member.op->getResult(result)))
      return {};
    Slot slot = slots.at(member.op->getResult(result));
    Value total = totals[slot.func][slot.element];
    Value init = buildInit(*slot.first, slot.firstResult);
    if (matchPattern(init, m_AnyZeroFloat()) || matchPattern(init, m_Zero()))
      return total;
    return clone(b, getAccumulation(member.getGeneric(), result),
                 total.getType(), {total, init})
        ->getResult(0);
  }

  void buildMember(const Member &member) {
    b.setLoc(member.op->getLoc());
    auto results = llvm::to_vector(llvm::seq(member.op->getNumResults()));
    SmallVector<Value> values;
    if (!member.getGeneric()) {
      values = {buildRead(member.reads.front(), getPoint(member))};
    } else if (member.isSum()) {
      for (unsigned result : results)
        values.push_back(finishSum(member, result));
    } else {
      for (unsigned result : results)
        values.push_back(buildInit(member, result));
      values = member.rvarSizes.empty()
                   ? buildBody(member, getPoint(member), values)
                   : buildRef(buildUpdate(
                         member,
                         halide::FuncOp::create(b, stageType,
                                                getName("reduced"), values),
                         results));
    }
    for (auto [result, value] :
         llvm::zip_equal(member.op->getResults(), values))
      elements[result] = value;
  }

  void buildOutput() {
    Value output = halide::FuncOp::create(
        b, stageType, "output",
        llvm::map_to_vector(group.stored,
                            [&](Value result) { return elements.at(result); }));
    for (Value result : group.stored) {
      const Member &member = group.getMember(result);
      auto [map, indexes] =
          getAccess(member.writes[cast<OpResult>(result).getResultNumber()],
                    getPoint(member));
      halide::StoreOp::create(
          b, output, body->addArgument(getBufferType(result), result.getLoc()),
          map, indexes);
    }
  }

  const Group &group;
  Operation *last;
  ImplicitLocOpBuilder b;
  Type stageType = b.getType<halide::StageType>();
  BuiltKernel built;
  Block *body = nullptr;
  llvm::StringMap<int> names;
  SmallVector<Value> vars;
  /// For values of the host.
  DenseMap<Value, Value> arguments;
  /// The element at the current point, for each result of a member.
  DenseMap<Value, Value> elements;

  SmallVector<Sums, 2> sums;
  SmallVector<SmallVector<Value>, 2> totals;
  DenseMap<Value, Slot> slots;
  /// The sums that a later one goes on from.
  DenseSet<Value> continued;
};

} // namespace

BuiltKernel mx::buildKernel(const Group &group) {
  return KernelBuilder(group).run();
}
