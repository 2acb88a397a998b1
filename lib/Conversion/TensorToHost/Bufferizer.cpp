//===- Bufferizer.cpp - Rebuilds a function on buffers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bufferizer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mx/Support/Constants.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::mx;

Bufferizer::Bufferizer(func::FuncOp source, func::FuncOp target)
    : source(source), target(target), b(source.getLoc(), source.getContext()),
      timeline(source.getBody()), readOnly(createStorage()) {
  readOnly->isWritable = false;
  b.setInsertionPointToEnd(target.addEntryBlock());
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

/// Each constant is built once, so that equal sizes compare equal.
Value Bufferizer::getIndex(int64_t value) {
  Value &index = indexes[value];
  if (!index) {
    auto entry = OpBuilder::atBlockBegin(&target.front());
    index = arith::ConstantIndexOp::create(entry, target.getLoc(), value);
  }
  return index;
}

Value Bufferizer::getScalar(OpFoldResult original) {
  auto value = dyn_cast<Value>(original);
  if (std::optional<int64_t> constant = getConstantIntValue(original);
      constant && (!value || value.getType().isIndex()))
    return getIndex(*constant);
  return mapping.lookup(value);
}

SmallVector<Value> Bufferizer::getScalars(ArrayRef<OpFoldResult> originals) {
  return llvm::map_to_vector(
      originals, [&](OpFoldResult original) { return getScalar(original); });
}

Value Bufferizer::add(Value lhs, Value rhs) {
  return isZeroInteger(lhs) ? rhs : b.createOrFold<arith::AddIOp>(lhs, rhs);
}

Value Bufferizer::multiply(Value lhs, Value rhs) {
  Value product = b.createOrFold<arith::MulIOp>(lhs, rhs);
  std::optional<int64_t> constant = getConstantIntValue(product);
  return constant ? getIndex(*constant) : product;
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

/// Whether `use` needs the elements of its tensor, not only the sizes.
static bool needsElements(OpOperand &use) {
  return !isa<tensor::DimOp>(use.getOwner());
}

void Bufferizer::bind(Value tensor, Buffer buffer) {
  auto type = cast<RankedTensorType>(tensor.getType());
  buffer.elementType = type.getElementType();
  buffer.sizes.resize(type.getRank());
  for (auto [size, known] : llvm::zip(buffer.sizes, type.getShape()))
    if (ShapedType::isStatic(known))
      size = getIndex(known);

  int64_t end = -1;
  for (OpOperand &use : tensor.getUses())
    if (needsElements(use))
      end = std::max(end, timeline.getEnd(use));
  for (Storage *storage : buffer.storages)
    if (storage->isWritable)
      storage->tensors.emplace_back(tensor, end);
  buffers[tensor] = std::move(buffer);
}

Storage *Bufferizer::createStorage() {
  return &storages.emplace_back(Storage{.number = storages.size()});
}

/// Returns the bytes of a buffer as a constant factor and the other sizes.
static std::pair<int64_t, SmallVector<Value>> factorize(Type elementType,
                                                        ValueRange sizes) {
  int64_t factor = getElementBytes(elementType);
  SmallVector<Value> rest;
  for (Value size : sizes) {
    std::optional<int64_t> known = getConstantIntValue(size);
    if (known && *known >= 0 && llvm::checkedMul(factor, *known))
      factor *= *known;
    else
      rest.push_back(size);
  }
  return {factor, rest};
}

host::SizeOp Bufferizer::buildByteSize(const Buffer &buffer) {
  auto [factor, sizes] = factorize(buffer.elementType, buffer.sizes);
  return host::SizeOp::create(b, factor, sizes);
}

Buffer Bufferizer::allocate(const Buffer &like) {
  Storage *storage = createStorage();
  storage->alloc = host::AllocOp::create(b, buildByteSize(like), Value());
  Buffer buffer{like.elementType, like.sizes, storage->alloc};
  buffer.storages.insert(storage);
  return buffer;
}

void Bufferizer::copy(const Buffer &from, Value to) {
  if (from.address)
    host::CopyOp::create(b, buildByteSize(from), from.address, to);
}

Buffer Bufferizer::duplicate(const Buffer &buffer) {
  Buffer result = allocate(buffer);
  copy(buffer, result.address);
  return result;
}

Value Bufferizer::buildView(Value tensor, const Buffer &buffer) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
  SmallVector<Value> dynamicSizes;
  for (auto [known, size] : llvm::zip(shape, buffer.sizes))
    if (ShapedType::isDynamic(known))
      dynamicSizes.push_back(size);
  return host::ViewOp::create(b, MemRefType::get(shape, buffer.elementType),
                              buffer.address, dynamicSizes);
}

Buffer Bufferizer::read(Value tensor) {
  const Buffer &buffer = buffers.at(tensor);
  return buffer.address ? buffer : allocate(buffer);
}

bool Bufferizer::canOverwrite(OpOperand &use, OpOperand *ignored) {
  Operation *writer = use.getOwner();
  int64_t now = timeline.getStart(writer);
  auto seesWrite = [&](OpOperand &other) {
    // The writer's own operand does so only in a later iteration.
    int64_t earliest = &other == &use ? now + 1 : now;
    return needsElements(other) && timeline.getEnd(other) >= earliest &&
           (&other != ignored ||
            Timeline::getHolder(other) != other.getOwner()) &&
           !insideMutuallyExclusiveRegions(Timeline::getHolder(other), writer);
  };
  for (Storage *storage : buffers.at(use.get()).storages) {
    if (!storage->isWritable)
      return false;
    llvm::erase_if(storage->tensors,
                   [&](auto tensor) { return tensor.second < now; });
    for (auto [tensor, end] : storage->tensors)
      if (llvm::any_of(tensor.getUses(), seesWrite))
        return false;
  }
  return true;
}

Buffer Bufferizer::write(OpOperand &use, bool keepElements,
                         OpOperand *ignored) {
  const Buffer &buffer = buffers.at(use.get());
  if (!buffer.address || !canOverwrite(use, ignored))
    return keepElements ? duplicate(buffer) : allocate(buffer);
  for (Storage *storage : buffer.storages)
    storage->isWritten = true;
  return buffer;
}

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

LogicalResult Bufferizer::convert(Operation *op) {
  b.setLoc(op->getLoc());
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](scf::IfOp op) { return convertIf(op); })
      .Case([&](scf::ForOp op) { return convertFor(op); })
      .Case([&](scf::WhileOp op) { return convertWhile(op); })
      .Default([&](Operation *op) {
        if (isa<DestinationStyleOpInterface>(op) &&
            !isa<tensor::TensorDialect>(op->getDialect()))
          return convertComputation(op);
        if (llvm::any_of(op->getOperands(), isTensor) ||
            llvm::any_of(op->getResults(), isTensor))
          return convertTensorOp(op);
        return convertComputation(op);
      });
}

LogicalResult Bufferizer::convertBody(Block &block) {
  for (Operation &op : block.without_terminator())
    if (failed(convert(&op)))
      return failure();
  return success();
}

/// An allocation that can be an output, and the output's sizes at that place.
using OutputSite = std::pair<host::AllocOp, SmallVector<Value>>;

/// Finds the allocations that `address` is, one on each path through `block`.
/// Each must provably have the output's size, since the checks that would show
/// it at run time may come after the first write.
static LogicalResult findOutputSites(Value address, Type elementType,
                                     ValueRange sizes, Block *block,
                                     SmallVectorImpl<OutputSite> &sites) {
  if (address.getParentBlock() != block)
    return failure();
  if (auto alloc = address.getDefiningOp<host::AllocOp>()) {
    auto bytes = alloc.getBytes().getDefiningOp<host::SizeOp>();
    auto [factor, rest] = factorize(elementType, sizes);
    sites.emplace_back(alloc, sizes);
    return success(int64_t(bytes.getFactor()) == factor &&
                   llvm::equal(bytes.getSizes(), rest));
  }
  auto branch = address.getDefiningOp<scf::IfOp>();
  if (!branch)
    return failure();
  for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()}) {
    auto inside = [&](Value value) {
      return value.getDefiningOp() == branch
                 ? yield.getOperand(cast<OpResult>(value).getResultNumber())
                 : value;
    };
    if (failed(findOutputSites(inside(address), elementType,
                               llvm::map_to_vector(sizes, inside),
                               yield->getBlock(), sites)))
      return failure();
  }
  return success();
}

void Bufferizer::convertReturn(Operation *op) {
  b.setLoc(op->getLoc());
  SmallVector<std::pair<host::AllocOp, Value>> replacements;
  DenseSet<Operation *> taken;
  for (auto [index, result] : llvm::enumerate(op->getOperands())) {
    const Buffer &buffer = buffers.at(result);
    SmallVector<OutputSite> sites;
    if (!buffer.address ||
        failed(findOutputSites(buffer.address, buffer.elementType, buffer.sizes,
                               &target.front(), sites)) ||
        llvm::any_of(
            sites, [&](OutputSite &site) { return taken.count(site.first); })) {
      copy(buffer, host::OutputOp::create(b, index, buffer.sizes));
      continue;
    }
    for (auto &[alloc, sizes] : sites) {
      ImplicitLocOpBuilder there(alloc.getLoc(), alloc);
      SmallVector<Value> shape = llvm::map_to_vector(sizes, [&](Value size) {
        std::optional<int64_t> known = getConstantIntValue(size);
        return known ? getIndex(*known) : size;
      });
      taken.insert(alloc);
      replacements.emplace_back(alloc,
                                host::OutputOp::create(there, index, shape));
    }
  }
  for (auto [alloc, output] : replacements) {
    alloc.replaceAllUsesWith(output);
    alloc.erase();
  }
  func::ReturnOp::create(b);
}

LogicalResult Bufferizer::run() {
  for (BlockArgument argument : source.getArguments()) {
    int64_t index = argument.getArgNumber();
    Buffer buffer{.address = host::InputOp::create(b, index)};
    buffer.storages.insert(readOnly);
    auto type = cast<RankedTensorType>(argument.getType());
    for (int64_t dim : llvm::seq(type.getRank()))
      buffer.sizes.push_back(type.isDynamicDim(dim)
                                 ? host::InputDimOp::create(b, index, dim)
                                 : Value());
    bind(argument, buffer);
  }
  if (failed(convertBody(source.front())))
    return failure();
  convertReturn(source.front().getTerminator());
  return success();
}
