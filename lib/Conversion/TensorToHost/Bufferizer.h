//===- Bufferizer.h - Rebuilds a function on buffers ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_CONVERSION_TENSORTOHOST_BUFFERIZER_H
#define MX_LIB_CONVERSION_TENSORTOHOST_BUFFERIZER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mx/Dialect/Host/Host.h"
#include "mx/Support/Timeline.h"

#include <deque>

namespace mlir::mx {

/// Memory that tensors can be in: an allocation, a loop's argument, or all that
/// is read-only.
struct Storage {
  /// Counts storages in program order.
  size_t number;
  bool isWritable = true;
  /// Whether an op has been given it to overwrite.
  bool isWritten = false;
  host::AllocOp alloc;
  /// The tensors in it that may still be read, each with its last use.
  SmallVector<std::pair<Value, int64_t>> tensors;
};

/// What a tensor becomes: dense row-major elements at an address.
struct Buffer {
  Type elementType;
  SmallVector<Value> sizes;
  /// Null while the elements are undefined, as those of `tensor.empty` are.
  Value address;
  /// The elements are in one of these; which one may depend on control flow.
  llvm::SmallSetVector<Storage *, 2> storages;
  /// Whether the elements are all of their storage.
  bool isWhole = true;
};

/// Copies a function op by op into `@mxrt_main`, deciding on the way which
/// writes can be made in place.
class Bufferizer {
public:
  Bufferizer(func::FuncOp source, func::FuncOp target);

  LogicalResult run();

private:
  // Bufferizer.cpp: scalars, buffers and liveness.
  Value getIndex(int64_t value);
  Value getScalar(OpFoldResult original);
  SmallVector<Value> getScalars(ArrayRef<OpFoldResult> originals);
  Value add(Value lhs, Value rhs);
  Value multiply(Value lhs, Value rhs);

  void bind(Value tensor, Buffer buffer);
  Storage *createStorage();
  host::SizeOp buildByteSize(const Buffer &buffer);
  Buffer allocate(const Buffer &like);
  void copy(const Buffer &from, Value to);
  Buffer duplicate(const Buffer &buffer);
  Value buildView(Value tensor, const Buffer &buffer);

  /// Returns the buffer of `tensor`, with an address.
  Buffer read(Value tensor);
  /// Whether no use but `use` and `ignored` can see a write to `use`'s buffer.
  bool canOverwrite(OpOperand &use, OpOperand *ignored = nullptr);
  /// Returns a buffer that the owner of `use` may write.
  Buffer write(OpOperand &use, bool keepElements = true,
               OpOperand *ignored = nullptr);

  LogicalResult convertBody(Block &block);
  LogicalResult convert(Operation *op);
  void convertReturn(Operation *op);

  // TensorOps.cpp: ops without control flow.
  struct Slice;
  Slice getSlice(const Buffer &whole, OffsetSizeAndStrideOpInterface op);
  void copySlice(const Slice &slice, Value whole, Value part, bool isInsert);
  void convertExtractSlice(tensor::ExtractSliceOp op);
  void convertInsertSlice(tensor::InsertSliceOp op);
  Value buildQuery(Operation *op, IRMapping &scalars);
  LogicalResult convertTensorOp(Operation *op);
  LogicalResult convertComputation(Operation *op);

  // ControlFlow.cpp: ops that pass buffers on.
  struct Loop;
  void flatten(Value original, const Buffer &buffer,
               SmallVectorImpl<Value> &flat);
  void unflatten(ValueRange originals, ValueRange flat,
                 ArrayRef<Buffer> origins);
  Buffer pass(Value original, SmallVectorImpl<Value> &flat);
  Loop enterLoop(LoopLikeOpInterface op);
  void leaveLoop(Loop &loop, LoopLikeOpInterface built, ValueRange yielded,
                 ValueRange visibleArguments);
  void convertSelect(arith::SelectOp op);
  LogicalResult convertIf(scf::IfOp op);
  LogicalResult convertFor(scf::ForOp op);
  LogicalResult convertWhile(scf::WhileOp op);

  func::FuncOp source, target;
  ImplicitLocOpBuilder b;
  Timeline timeline;
  IRMapping mapping;
  DenseMap<Value, Buffer> buffers;
  DenseMap<int64_t, Value> indexes;
  std::deque<Storage> storages;
  Storage *readOnly;
  /// Insertions whose source was computed in its place.
  DenseSet<Operation *> finishedInsertions;
};

inline bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

} // namespace mlir::mx

#endif // MX_LIB_CONVERSION_TENSORTOHOST_BUFFERIZER_H
