//===- Selection.cpp - Operators that sort or filter ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"
#include "Ordering.h"

using namespace mlir;
using namespace mlir::mx::importer;

static Value flatten(Node &node, Value tensor) {
  return reshape(node, tensor, product(node.getShape(tensor)));
}

/// Returns the parts of `tensor` at some positions along an axis.
static Value take(Node &node, Value tensor, int64_t axis, Value positions) {
  return remap(node, tensor, axis, node.getSize(positions, 0), [&](Expr index) {
    return readPosition(node, positions, index);
  });
}

static LogicalResult importNonZero(Node &node) {
  Value x = node.getInput(0), found = findNonZeros(node, flatten(node, x));
  Shape shape = node.getShape(x);
  Expr count = node.getSize(found, 0);
  Type i64 = node.getI64Type();
  if (shape.size() == 1)
    return node.setOnnxOutputs({{unsqueeze(node, found, 0), i64}});
  Value indexes = generate(
      node, {std::max<size_t>(shape.size(), 1), count}, [&](Elements at) {
        Expr rest = readPosition(node, found, at[1]), index = 0;
        for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
          index = select(at[0] == dim, rest % max(shape[dim], 1), index);
          rest = rest / max(shape[dim], 1);
        }
        return convert(node, index, i64);
      });
  return node.setOnnxOutputs({{indexes, i64}});
}

/// Reads `axis`, or else flattens `x`.
static FailureOr<int64_t> getAxisOrFlatten(Node &node, Value &x) {
  if (!node.getInt("axis"))
    x = flatten(node, x);
  return node.getAxis("axis", getRank(x), 0);
}

static LogicalResult importCompress(Node &node) {
  Value x = node.getInput(0), condition = node.getInput(1);
  FailureOr<int64_t> axis = getAxisOrFlatten(node, x);
  if (failed(axis) || failed(node.requireRank(condition, 1, 1, "condition")))
    return failure();
  Expr size = min(node.getSize(condition, 0), node.getSize(x, *axis));
  condition = Box(node, condition).narrow(0, 0, size).extract();
  return node.setOutputs(take(node, x, *axis, findNonZeros(node, condition)));
}

static Expr replaceNan(Expr x) {
  return x.isFloat() ? select(x < HUGE_VAL, x, HUGE_VAL) : x;
}

/// Returns the positions of the `k` largest or smallest of each row.
static Value selectByValue(Node &node, Value matrix, Expr k, bool isLargest) {
  Shape shape = node.getShape(matrix);
  return selectFirst(
      node, shape[0], shape[1], k, [&](Expr row, Expr a, Expr b) {
        Expr p = replaceNan(extract(node, matrix, {row, a}));
        Expr q = replaceNan(extract(node, matrix, {row, b}));
        return (isLargest ? p > q : p < q) | ((p == q) & (a < b));
      });
}

/// The same for floats of up to 32 bits. One integer holds an element's rank
/// above its position, so the heap reads nothing but itself.
static Value selectByBits(Node &node, Value matrix, Expr k, bool isLargest) {
  constexpr int64_t kPositions = int64_t(1) << 32;
  Value ranks = elementwise(node, matrix, [&](Elements in) {
    Expr x = replaceNan(convert(node, in[0], node.getF32Type()));
    Expr bits(node,
              arith::BitcastOp::create(node, node.getI32Type(), x.getValue()));
    Expr rank = select(bits < 0, -(bits & INT32_MAX), bits);
    return isLargest ? -rank : rank;
  });
  Shape shape = node.getShape(matrix);
  Value items = selectFirst(
      node, shape[0], shape[1], k, [](Expr, Expr a, Expr b) { return a < b; },
      [&](Expr row, Expr position) {
        return readPosition(node, ranks, {row, position}) * kPositions +
               position;
      });
  return elementwise(node, items,
                     [](Elements in) { return in[0] & (kPositions - 1); });
}

// Ties keep their order, and a NaN counts as infinity.
static LogicalResult importTopK(Node &node) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = node.getAxis("axis", getRank(x), -1);
  if (failed(axis))
    return failure();
  // An unsorted result may be in any order.
  node.disregard({"sorted"});
  bool isLargest = node.getFlag("largest", true);
  if (!node.getInput(1) && !node.getInt("k"))
    return node.refuse() << "k is missing";
  Expr k = node.getInput(1) ? toIndex(node.getScalar(node.getInput(1)))
                            : *node.getInt("k");
  Value moved = moveAxis(node, x, *axis, getRank(x) - 1);
  Shape shape = node.getShape(moved);
  Expr count = shape.pop_back_val(), rows = product(shape);
  node.require((k >= 0) & (k <= count),
               "k is negative or larger than the axis");
  if (node.hasFailed())
    return failure();

  Type element = getElementType(x);
  bool isShort = isa<FloatType>(element) && !element.isF64();
  Value positions = (isShort ? selectByBits : selectByValue)(
      node, reshape(node, moved, {rows, count}), k, isLargest);
  shape.push_back(k);
  positions =
      moveAxis(node, reshape(node, positions, shape), getRank(x) - 1, *axis);
  return node.setOnnxOutputs(
      {node.inherit(gatherElements(node, x, positions, *axis)),
       {positions, node.getI64Type()}});
}

/// Compares two rows of a matrix at their first difference, and returns -1, 0
/// or
/// 1. NaNs are equal, and come last.
static Expr compareRows(Node &node, Value matrix, Expr a, Expr b) {
  auto compareAt = [&](Expr column) {
    Expr p = extract(node, matrix, {a, column});
    Expr q = extract(node, matrix, {b, column});
    auto isLess = [](Expr p, Expr q) {
      return (p < q) | (isNan(q) & !isNan(p));
    };
    return select(isLess(p, q), -1, select(isLess(q, p), 1, 0));
  };
  Expr width = node.getSize(matrix, 1);
  if (width.is(1))
    return compareAt(0);
  return {node, repeatWhile(
                    node, node.getValues({0, 0}),
                    [&](ValueRange state) {
                      return (Expr(node, state[0]) == 0) &
                             (Expr(node, state[1]) < width);
                    },
                    [&](ValueRange state) {
                      Expr column(node, state[1]);
                      return node.getValues({compareAt(column), column + 1});
                    })
                    .front()};
}

/// Builds a vector of `i64` in a scalar loop. `body` gives a position and the
/// element there, and must reach every position.
static Value scatterAll(Node &node, Expr size,
                        function_ref<std::pair<Expr, Expr>(Expr)> body) {
  return repeat(node, size, empty(node, size, node.getI64Type()),
                [&](Expr step, ValueRange state) -> SmallVector<Value> {
                  auto [position, element] = body(step);
                  return {insert(node, state.front(), position, element)};
                })
      .front();
}

static LogicalResult importUnique(Node &node) {
  Value x = node.getInput(0);
  FailureOr<int64_t> axis = getAxisOrFlatten(node, x);
  if (failed(axis))
    return failure();
  Shape split = splitAround(node.getShape(x), *axis);
  Expr size = split[1];
  Value rows =
      reshape(node, moveAxis(node, x, *axis, 0), {size, split[0] * split[2]});
  auto read = [&](Value list, Expr at) { return readPosition(node, list, at); };
  auto sort = [&](Expr count, PrecedesFn precedes) {
    return squeeze(node, selectFirst(node, 1, count, count, precedes), 0);
  };

  // In order, equal rows form a run, which starts with the first of them.
  Value order = sort(size, [&](Expr, Expr a, Expr b) {
    Expr sign = compareRows(node, rows, a, b);
    return (sign < 0) | ((sign == 0) & (a < b));
  });
  Value isStart = scatterAll(node, size, [&](Expr at) {
    Expr sign =
        compareRows(node, rows, read(order, max(at - 1, 0)), read(order, at));
    return std::pair(at, select((at == 0) | (sign != 0), 1, 0));
  });
  Value starts = findNonZeros(node, isStart);
  Expr count = node.getSize(starts, 0);
  Value firsts = take(node, order, 0, starts);
  Value counts = scatterAll(node, count, [&](Expr run) {
    Expr end =
        select(run + 1 < count, read(starts, min(run + 1, count - 1)), size);
    return std::pair(run, end - read(starts, run));
  });
  Value runs = scanMiddleAxis(node, reshape(node, isStart, {1, size, 1}),
                              Reduction::Sum, /*isExclusive=*/false);
  Value inverse = scatterAll(node, size, [&](Expr at) {
    return std::pair(read(order, at), readPosition(node, runs, {0, at, 0}) - 1);
  });

  if (!node.getFlag("sorted", true)) {
    Value seen = sort(count, [&](Expr, Expr a, Expr b) {
      return read(firsts, a) < read(firsts, b);
    });
    Value places = scatterAll(
        node, count, [&](Expr at) { return std::pair(read(seen, at), at); });
    firsts = take(node, firsts, 0, seen);
    counts = take(node, counts, 0, seen);
    inverse = take(node, places, 0, inverse);
  }
  Type i64 = node.getI64Type();
  return node.setOnnxOutputs({node.inherit(take(node, x, *axis, firsts)),
                              {firsts, i64},
                              {inverse, i64},
                              {counts, i64}});
}

/// Whether two boxes share more than `threshold` of what they cover.
static Expr overlaps(Node &node, Value boxes, Expr batch,
                     std::array<Expr, 2> pair, bool isCentred, Expr threshold) {
  Expr shared = 1, areas[] = {1, 1};
  for (int64_t axis : {0, 1}) {
    Shape lows, highs;
    for (auto [box, area] : llvm::zip_equal(pair, areas)) {
      Expr a = extract(node, boxes, {batch, box, axis});
      Expr b = extract(node, boxes, {batch, box, axis + 2});
      lows.push_back(isCentred ? a - b / 2 : min(a, b));
      highs.push_back(isCentred ? a + b / 2 : max(a, b));
      area = area * (highs.back() - lows.back());
    }
    shared = shared * max(min(highs[0], highs[1]) - max(lows[0], lows[1]), 0);
  }
  return (shared > 0) & (shared / (areas[0] + areas[1] - shared) > threshold);
}

static LogicalResult importNonMaxSuppression(Node &node) {
  Value boxes = node.getInput(0), scores = node.getInput(1);
  if (failed(node.requireRank(scores, 3, 3, "scores")))
    return failure();
  Shape shape = node.getShape(scores);
  boxes = node.requireShape(boxes, {shape[0], shape[2], 4}, "boxes");
  auto getOption = [&](size_t index) -> std::optional<Expr> {
    Value input = node.getInput(index);
    if (!input || product(node.getShape(input)).is(0))
      return std::nullopt;
    return node.getScalar(input);
  };
  Expr most = clamp(toIndex(getOption(2).value_or(0)), 0, shape[2]);
  Expr threshold = getOption(3).value_or(0);
  std::optional<Expr> floor = getOption(4);
  bool isCentred = node.getFlag("center_point_box");
  Type i64 = node.getI64Type();
  Value room =
      empty(node, node.requireSizes({shape[0] * shape[1] * most, 3}), i64);
  if (node.hasFailed())
    return failure();

  // The state is the rows that have been selected, and their number.
  auto selectOfClass = [&](Expr step, ValueRange state) -> SmallVector<Value> {
    Expr batch = step / shape[1], label = step % shape[1],
         first(node, state[1]);
    Value own = Box(node, scores).pick(0, batch).pick(1, label).extract();
    Value candidates =
        findNonZeros(node, elementwise(node, own, [&](Elements in) {
                       return floor ? in[0] > *floor : !isNan(in[0]);
                     }));
    Expr count = node.getSize(candidates, 0);
    Value keys = take(node, own, 0, candidates);
    Value order = selectFirst(node, 1, count, count, [&](Expr, Expr a, Expr b) {
      Expr p = extract(node, keys, a), q = extract(node, keys, b);
      return (p > q) | ((p == q) & (a < b));
    });
    return repeat(node, count, state, [&](Expr rank, ValueRange state) {
      Expr box =
          readPosition(node, candidates, readPosition(node, order, {0, rank}));
      Expr end(node, state[1]);
      Value isKept =
          repeatWhile(
              node,
              {(end - first < most).materialize(node, node.getI1Type()),
               first.getValue()},
              [&](ValueRange test) {
                return Expr(node, test[0]) & (Expr(node, test[1]) < end);
              },
              [&](ValueRange test) -> SmallVector<Value> {
                Expr row(node, test[1]);
                Expr other = readPosition(node, state[0], {row, 2});
                Expr isHidden = overlaps(node, boxes, batch, {box, other},
                                         isCentred, threshold);
                return {(!isHidden).getValue(), (row + 1).getValue()};
              })
              .front();
      return updateIf(node, {node, isKept}, state, [&](ValueRange state) {
        Value rows = state[0];
        for (auto [column, entry] : llvm::enumerate(Shape{batch, label, box}))
          rows = insert(node, rows, {end, column}, entry);
        return SmallVector<Value>{rows, (end + 1).getValue()};
      });
    });
  };
  if (node.getSize(room, 0).is(0))
    return node.setOnnxOutputs({{room, i64}});
  SmallVector<Value> selected =
      repeat(node, shape[0] * shape[1], {room, node.getValues({0}).front()},
             selectOfClass);
  return node.setOnnxOutputs(
      {{Box(node, selected[0]).narrow(0, 0, {node, selected[1]}).extract(),
        i64}});
}

void mx::importer::addSelectionOperators(OperatorTable &table) {
  table.add("Compress", "TB", importCompress);
  table.add("NonMaxSuppression", "FF?IFF", importNonMaxSuppression);
  table.add("NonZero", "T", importNonZero);
  table.add("TopK", "N?I", importTopK);
  table.add("Unique", "T", importUnique);
}
