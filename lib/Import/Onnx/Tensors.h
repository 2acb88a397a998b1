//===- Tensors.h - Building linalg and tensor ops from sizes ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_IMPORT_ONNX_TENSORS_H
#define MX_LIB_IMPORT_ONNX_TENSORS_H

#include "Node.h"

namespace mlir::mx::importer {

using Elements = ArrayRef<Expr>;
using ScalarFn = function_ref<Expr(Elements)>;

/// A tensor, and the map through which a loop nest reads it.
struct Operand {
  Value tensor;
  AffineMap map;
};

/// Returns the map from `numLoops` loops to those in `loops`.
AffineMap getProjection(Node &node, int64_t numLoops, ArrayRef<int64_t> loops);

/// Returns `first`, `first + 1` and so on, up to but without `end`.
SmallVector<int64_t> getRange(int64_t first, int64_t end);

/// Returns the index of a loop of the linalg op whose body is being built.
Expr getLoopIndex(Node &node, int64_t loop);

/// Reads an element whose indexes are known to be in bounds.
Expr extract(Node &node, Value tensor, ArrayRef<Expr> indexes);

/// Replaces an element whose indexes are known to be in bounds.
Value insert(Node &node, Value tensor, ArrayRef<Expr> indexes, Expr element);

/// Returns the scalar that a tensor is known to hold everywhere.
std::optional<Expr> getUniformElement(Node &node, Value tensor);

//===--- Making tensors ---------------------------------------------------===//

Value empty(Node &node, ArrayRef<Expr> shape, Type element);
Value fill(Node &node, ArrayRef<Expr> shape, Expr scalar, Type element);
Value fromElements(Node &node, ArrayRef<int64_t> shape, ArrayRef<Expr> elements,
                   Type element);

/// Computes each element from those of `operands`.
Value map(Node &node, ArrayRef<Expr> shape, ArrayRef<Operand> operands,
          ScalarFn body);

/// Computes each element from its indexes.
Value generate(Node &node, ArrayRef<Expr> shape, ScalarFn body);

/// Converts each element. `type` may be unsigned, as ONNX declares it.
Value convertElements(Node &node, Value tensor, Type type);

/// Builds a constant of the float type `element`.
Value storeFloats(Node &node, ArrayRef<int64_t> shape, ArrayRef<double> numbers,
                  Type element);

//===--- Broadcasting -----------------------------------------------------===//

/// Returns the shape that NumPy's rule gives.
Shape broadcastShapes(Node &node, ArrayRef<Shape> shapes);

/// Requires that `tensor` broadcasts to `shape`, and reads it that way.
Operand broadcast(Node &node, Value tensor, ArrayRef<Expr> shape);

/// Builds `tensor` at a shape that it must broadcast to.
Value expand(Node &node, Value tensor, ArrayRef<Expr> shape);

/// Applies `body` to tensors that broadcast against each other.
Value elementwise(Node &node, ValueRange tensors, ScalarFn body);

//===--- Reductions -------------------------------------------------------===//

/// Updates `init` at each point of a loop nest. The last element that `body`
/// takes is the value so far.
Value accumulate(Node &node, Operand init, ArrayRef<Operand> operands,
                 ScalarFn body);

/// Adds the products of two operands to `init`.
Value contract(Node &node, Operand init, Operand a, Operand b);

enum class Reduction { Sum, Product, Min, Max };

Expr combine(Reduction kind, Expr a, Expr b);

/// Returns the element that `combine` leaves others unchanged by.
Expr getNeutral(Node &node, Reduction kind, Type element);

/// Reduces along sorted axes, which the result lacks.
Value reduce(Node &node, Value tensor, ArrayRef<int64_t> axes, Reduction kind);

/// Reduces along sorted axes, whose sizes become 1.
Value reduceKeepingDims(Node &node, Value tensor, ArrayRef<int64_t> axes,
                        Reduction kind);

/// Reduces what `body` computes from the indexes of the result, followed by
/// those of a window.
Value reduceWindows(Node &node, ArrayRef<Expr> shape, ArrayRef<Expr> window,
                    Reduction kind, Type element, ScalarFn body);

/// Returns the running results along the middle axis of three.
Value scanMiddleAxis(Node &node, Value tensor, Reduction kind, bool isExclusive,
                     bool isReverse = false);

/// Averages along sorted axes, whose sizes become 1.
Value average(Node &node, Value tensor, ArrayRef<int64_t> axes);

/// Requires `predicate` of every element. It may use `getLoopIndex`.
void requireAll(Node &node, Value tensor, function_ref<Expr(Expr)> predicate,
                const Twine &message);

//===--- Layout -----------------------------------------------------------===//

/// Gives a tensor a type that differs at most in which sizes are static.
Value castTo(Node &node, Value tensor, Type type);

/// Requires the number of elements to stay the same.
Value reshape(Node &node, Value tensor, ArrayRef<Expr> shape);

/// Returns the products of the sizes before, at and after an axis, which need
/// not be known until run time.
Shape splitAround(ArrayRef<Expr> shape, Expr axis);

/// Drops the `count` sizes that `mask` marks, even if that is known late.
Shape removeSizes(ArrayRef<Expr> shape, ArrayRef<Expr> mask, size_t count);

/// Adds or removes a dimension of size 1.
Value unsqueeze(Node &node, Value tensor, int64_t axis);
Value squeeze(Node &node, Value tensor, int64_t axis);

Value transpose(Node &node, Value tensor, ArrayRef<int64_t> permutation);
Value moveAxis(Node &node, Value tensor, int64_t from, int64_t to);
Value reverse(Node &node, Value tensor, ArrayRef<int64_t> axes);

/// Builds `size` positions along `axis`, each from the one that `source` gives.
Value remap(Node &node, Value tensor, int64_t axis, Expr size,
            function_ref<Expr(Expr)> source);

/// A part of a tensor, which is known to be in bounds.
struct Box {
  /// The whole of `tensor`.
  Box(Node &node, Value tensor);

  Box &narrow(int64_t axis, Expr offset, Expr size, Expr stride = 1);
  /// Keeps one position, and drops the dimension.
  Box &pick(int64_t axis, Expr position);
  Shape getShape() const;

  Value extract() const;
  /// Returns the tensor with this part replaced by `part`.
  Value insert(Value part) const;

  Node &node;
  Value tensor;
  Shape offsets, sizes, strides;
  llvm::SmallBitVector dropped;
};

/// Requires the other dimensions to agree, unless a tensor is empty. Fails with
/// null.
Value concat(Node &node, ValueRange tensors, int64_t axis);

/// Pads with a scalar. A negative amount crops.
Value pad(Node &node, Value tensor, ArrayRef<Expr> low, ArrayRef<Expr> high,
          Expr scalar);

//===--- Loops ------------------------------------------------------------===//

using StateFn = function_ref<SmallVector<Value>(ValueRange)>;

/// Builds an `scf.for` of `count` steps, whose tensors keep their sizes.
SmallVector<Value>
repeat(Node &node, Expr count, ValueRange inits,
       function_ref<SmallVector<Value>(Expr, ValueRange)> body);

/// Builds an `scf.while`, whose tensors keep their sizes.
SmallVector<Value> repeatWhile(Node &node, ValueRange inits,
                               function_ref<Expr(ValueRange)> condition,
                               StateFn body);

/// Builds an `scf.if` that gives `state` unless `condition` holds.
SmallVector<Value> updateIf(Node &node, Expr condition, ValueRange state,
                            StateFn body);

} // namespace mlir::mx::importer

#endif // MX_LIB_IMPORT_ONNX_TENSORS_H
