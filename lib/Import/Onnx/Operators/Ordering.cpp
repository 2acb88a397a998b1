//===- Ordering.cpp - Sorting and filtering, in scalar loops --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ordering.h"

#include "mx/Support/Evaluator.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::importer;

Expr importer::readPosition(Node &node, Value positions, ArrayRef<Expr> at) {
  return convert(node, {node, extract(node, positions, at).getValue()},
                 node.getIndexType());
}

static Value storePositions(Node &node, const ConstantData &vector) {
  SmallVector<int64_t> found;
  for (int64_t position : llvm::seq(vector.type.getNumElements())) {
    TypedAttr element = vector.getElement(position);
    if (!matchPattern(element, m_Zero()) &&
        !matchPattern(element, m_AnyZeroFloat()))
      found.push_back(position);
  }
  if (found.empty())
    return empty(node, {0}, node.getI64Type());
  return arith::ConstantOp::create(node, node.getI64TensorAttr(found));
}

Value importer::findNonZeros(Node &node, Value vector) {
  Type i64 = node.getI64Type();
  Expr size = node.getSize(vector, 0);
  // Before opset 11, this is how PyTorch writes a range.
  if (std::optional<Expr> uniform = getUniformElement(node, vector))
    return generate(node, select(*uniform != 0, size, 0),
                    [&](Elements at) { return convert(node, at[0], i64); });
  if (std::optional<ConstantData> data = evaluateConstant(vector))
    return storePositions(node, *data);

  // Every position is written, and stays only if its element counts.
  SmallVector<Value> found =
      repeat(node, size, {empty(node, size, i64), node.getValues({0}).front()},
             [&](Expr position, ValueRange state) -> SmallVector<Value> {
               Expr count(node, state[1]);
               Expr step = select(extract(node, vector, position) != 0, 1, 0);
               return {insert(node, state[0], count, position),
                       node.getValues(count + step).front()};
             });
  node.importer.facts.insert(found[1], {});
  return Box(node, found[0]).narrow(0, 0, {node, found[1]}).extract();
}

namespace {
/// A row of items, each of which comes after its two children.
struct Heap {
  Expr get(Value all, Expr place) const {
    return readPosition(node, all, {row, place});
  }

  /// Puts `item` at `start`, or as far below it as it belongs.
  Value sift(Value all, Expr start, Expr size, Expr item) const {
    SmallVector<Value> last = repeatWhile(
        node,
        {all, node.getValues(start).front(),
         Expr(true).materialize(node, node.getI1Type())},
        [&](ValueRange state) {
          return Expr(node, state[2]) & (2 * Expr(node, state[1]) + 1 < size);
        },
        [&](ValueRange state) -> SmallVector<Value> {
          Expr place(node, state[1]);
          Expr left = 2 * place + 1, right = min(left + 1, size - 1);
          Expr child =
              select(precedes(row, get(state[0], left), get(state[0], right)),
                     right, left);
          Expr later = get(state[0], child), sinks = precedes(row, item, later);
          return {insert(node, state[0], {row, place}, later),
                  select(sinks, child, place).getValue(),
                  sinks.materialize(node, node.getI1Type())};
        });
    return insert(node, last[0], {row, {node, last[1]}}, item);
  }

  Node &node;
  Expr row;
  PrecedesFn precedes;
};
} // namespace

Value importer::selectFirst(Node &node, Expr rows, Expr count, Expr k,
                            PrecedesFn precedes, ItemFn getItem) {
  Value first = empty(node, {rows, k}, node.getI64Type());
  auto forEach = [&](Expr steps, Value init,
                     function_ref<Value(Expr, Value)> body) {
    if ((steps <= 0).is(true))
      return init;
    return repeat(node, steps, init,
                  [&](Expr step, ValueRange state) {
                    return SmallVector<Value>{body(step, state.front())};
                  })
        .front();
  };
  return forEach(select(k > 0, rows, 0), first, [&](Expr row, Value all) {
    Heap heap{node, row, precedes};
    all = forEach(k, all, [&](Expr place, Value all) {
      return insert(node, all, {row, place}, getItem(row, place));
    });
    all = forEach(k / 2, all, [&](Expr step, Value all) {
      Expr place = k / 2 - 1 - step;
      return heap.sift(all, place, k, heap.get(all, place));
    });
    all = forEach(count - k, all, [&](Expr step, Value all) {
      Expr item = getItem(row, k + step);
      return updateIf(node, precedes(row, item, heap.get(all, 0)), all,
                      [&](ValueRange state) {
                        return SmallVector<Value>{
                            heap.sift(state.front(), 0, k, item)};
                      })
          .front();
    });
    return forEach(k - 1, all, [&](Expr step, Value all) {
      Expr end = k - 1 - step, item = heap.get(all, end);
      return heap.sift(insert(node, all, {row, end}, heap.get(all, 0)), 0, end,
                       item);
    });
  });
}
