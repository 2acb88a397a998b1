//===- ControlFlow.cpp - Buffers through branches and loops ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A tensor crosses control flow "flattened": as its address, followed by its
// dynamic sizes.

#include "Bufferizer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::mx;

static SmallVector<Type> flattenTypes(TypeRange types) {
  SmallVector<Type> flat;
  for (Type type : types) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    flat.push_back(tensor ? host::AddressType::get(type.getContext()) : type);
    if (tensor)
      flat.append(tensor.getNumDynamicDims(),
                  IndexType::get(type.getContext()));
  }
  return flat;
}

void Bufferizer::flatten(Value original, const Buffer &buffer,
                         SmallVectorImpl<Value> &flat) {
  if (!isTensor(original))
    return flat.push_back(getScalar(original));
  flat.push_back(buffer.address);
  for (auto [dim, size] : llvm::enumerate(buffer.sizes))
    if (cast<ShapedType>(original.getType()).isDynamicDim(dim))
      flat.push_back(size);
}

/// Flattens `original`, and returns its buffer if it has one.
Buffer Bufferizer::pass(Value original, SmallVectorImpl<Value> &flat) {
  Buffer buffer = isTensor(original) ? read(original) : Buffer();
  flatten(original, buffer, flat);
  return buffer;
}

/// Binds `originals` to flattened values. `origins` give their storages.
void Bufferizer::unflatten(ValueRange originals, ValueRange flat,
                           ArrayRef<Buffer> origins) {
  auto next = flat.begin();
  for (auto [original, origin] : llvm::zip_equal(originals, origins)) {
    if (!isTensor(original)) {
      mapping.map(original, *next++);
      continue;
    }
    Buffer buffer = origin;
    buffer.address = *next++;
    buffer.sizes.clear();
    for (int64_t size : cast<ShapedType>(original.getType()).getShape())
      buffer.sizes.push_back(ShapedType::isDynamic(size) ? *next++ : Value());
    bind(original, buffer);
  }
}

/// Records that `buffer` may be where `other` is instead.
static void join(Buffer &buffer, const Buffer &other) {
  buffer.storages.insert_range(other.storages);
  buffer.isWhole &= other.isWhole;
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

void Bufferizer::convertSelect(arith::SelectOp op) {
  SmallVector<Value> flat, other;
  Buffer origin = pass(op.getTrueValue(), flat);
  join(origin, pass(op.getFalseValue(), other));
  for (auto [value, alternative] : llvm::zip(flat, other))
    value = b.createOrFold<arith::SelectOp>(getScalar(op.getCondition()), value,
                                            alternative);
  unflatten(op.getResult(), flat, origin);
}

LogicalResult Bufferizer::convertIf(scf::IfOp op) {
  auto built = scf::IfOp::create(
      b, flattenTypes(op.getResultTypes()), getScalar(op.getCondition()),
      /*addThenBlock=*/false, /*addElseBlock=*/false);
  SmallVector<Buffer> origins(op.getNumResults());
  for (auto [from, to] : llvm::zip(op->getRegions(), built->getRegions())) {
    if (from.empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&to);
    if (failed(convertBody(from.front())))
      return failure();
    SmallVector<Value> flat;
    for (auto [origin, value] :
         llvm::zip(origins, from.front().getTerminator()->getOperands()))
      join(origin, pass(value, flat));
    scf::YieldOp::create(b, flat);
  }

  SmallVector<Value> results = built.getResults();
  for (auto [index, result] : llvm::enumerate(results))
    if (Value value = built.thenYield().getOperand(index);
        value == built.elseYield().getOperand(index))
      result = value;
  unflatten(op.getResults(), results, origins);
  return success();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// Inside a loop, each carried tensor is in a storage of its own that the body
/// may overwrite. What that takes is settled once the body has been converted.
struct Bufferizer::Loop {
  /// Storages from this one on are the loop's own.
  size_t firstStorage;
  SmallVector<Value> flatInits;

  // One entry for each carried value, scalars included.
  SmallVector<Buffer> inits, arguments, results;
  SmallVector<unsigned> flatPositions;
  SmallVector<bool> canOverwriteInit;
};

Bufferizer::Loop Bufferizer::enterLoop(LoopLikeOpInterface op) {
  Loop loop;
  for (OpOperand &init : op.getInitsMutable()) {
    loop.flatPositions.push_back(loop.flatInits.size());
    loop.canOverwriteInit.push_back(isTensor(init.get()) && canOverwrite(init));
    loop.inits.push_back(pass(init.get(), loop.flatInits));
  }
  loop.firstStorage = storages.size();
  loop.arguments.resize(loop.inits.size());
  for (Buffer &argument : loop.arguments)
    argument.storages.insert(createStorage());
  return loop;
}

/// Ends the body of `built`. `visibleArguments` are the loop's flattened
/// arguments as the block that ends sees them.
void Bufferizer::leaveLoop(Loop &loop, LoopLikeOpInterface built,
                           ValueRange yielded, ValueRange visibleArguments) {
  SmallVector<Value> flat;
  loop.results.resize(yielded.size());
  for (auto [index, value] : llvm::enumerate(yielded)) {
    if (!isTensor(value)) {
      flatten(value, {}, flat);
      continue;
    }
    unsigned position = loop.flatPositions[index];
    Storage *own = loop.arguments[index].storages.front();

    // The next iteration must not find its argument overwritten through another
    // name, nor overwrite what is not the argument's alone.
    Buffer next = read(value);
    auto canCarry = [&](Storage *storage) {
      if (storage->number < loop.firstStorage)
        return !own->isWritten;
      return next.isWhole &&
             (storage == own || (storage->alloc && !storage->alloc.getApart()));
    };
    if (!llvm::all_of(next.storages, canCarry))
      next = duplicate(next);
    next.storages.remove(own);
    for (Storage *storage : next.storages) {
      if (storage->number < loop.firstStorage)
        continue;
      bool isInFirstRegion =
          built->getRegion(0).isAncestor(storage->alloc->getParentRegion());
      storage->alloc.getApartMutable().assign(
          isInFirstRegion ? built.getRegionIterArgs()[position]
                          : visibleArguments[position]);
    }
    flatten(value, next, flat);

    Buffer &init = loop.inits[index];
    if (own->isWritten && !loop.canOverwriteInit[index]) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(built);
      init = duplicate(init);
      built.getInitsMutable()[position].set(init.address);
    }
    for (Storage *storage : init.storages)
      storage->isWritten |= own->isWritten;
    join(loop.results[index], init);
    join(loop.results[index], next);
  }
  scf::YieldOp::create(b, flat);
}

/// Replaces the arguments of `loop` that never change by their initial values,
/// and says which they are. Buffers that are updated in place, and most sizes,
/// are among them.
static llvm::BitVector removeInvariants(LoopLikeOpInterface loop,
                                        ArrayRef<Value> yielded) {
  Block::BlockArgListType arguments = loop.getRegionIterArgs();
  OperandRange inits = loop.getInits();
  DenseMap<Value, Value> assumed;
  for (auto [argument, init] : llvm::zip(arguments, inits))
    assumed[argument] = init;
  for (bool changed = true; changed;) {
    changed = false;
    for (auto [argument, init, next] : llvm::zip(arguments, inits, yielded))
      if (assumed.lookup_or(next, next) != init)
        changed |= assumed.erase(argument);
  }
  llvm::BitVector isInvariant;
  for (auto [argument, init] : llvm::zip(arguments, inits)) {
    isInvariant.push_back(assumed.contains(argument));
    if (isInvariant.back())
      argument.replaceAllUsesWith(init);
  }
  return isInvariant;
}

LogicalResult Bufferizer::convertFor(scf::ForOp op) {
  Loop loop = enterLoop(op);
  auto built = scf::ForOp::create(
      b, getScalar(op.getLowerBound()), getScalar(op.getUpperBound()),
      getScalar(op.getStep()), loop.flatInits,
      [](OpBuilder &, Location, Value, ValueRange) {}, op.getUnsignedCmp());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(built.getBody());
  mapping.map(op.getInductionVar(), built.getInductionVar());
  unflatten(op.getRegionIterArgs(), built.getRegionIterArgs(), loop.arguments);
  if (failed(convertBody(*op.getBody())))
    return failure();
  leaveLoop(loop, built, op.getYieldedValues(), built.getRegionIterArgs());

  SmallVector<Value> results = built.getResults();
  llvm::BitVector isInvariant =
      removeInvariants(built, llvm::to_vector(built.getYieldedValues()));
  for (unsigned index : isInvariant.set_bits())
    results[index] = built.getInits()[index];
  unflatten(op.getResults(), results, loop.results);
  return success();
}

LogicalResult Bufferizer::convertWhile(scf::WhileOp op) {
  Loop loop = enterLoop(op);
  // The second region is given the loop's arguments too, to allocate apart
  // from.
  SmallVector<Type> types = flattenTypes(op.getResultTypes());
  llvm::append_range(types, ValueRange(loop.flatInits).getTypes());
  auto built = scf::WhileOp::create(b, types, loop.flatInits, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);

  b.setInsertionPointToEnd(built.getBeforeBody());
  unflatten(op.getBeforeArguments(), built.getBeforeArguments(),
            loop.arguments);
  if (failed(convertBody(*op.getBeforeBody())))
    return failure();
  SmallVector<Value> forwarded;
  SmallVector<Buffer> origins =
      llvm::map_to_vector(op.getConditionOp().getArgs(),
                          [&](Value value) { return pass(value, forwarded); });
  llvm::append_range(forwarded, built.getBeforeArguments());
  auto condition = scf::ConditionOp::create(
      b, getScalar(op.getConditionOp().getCondition()), forwarded);

  b.setInsertionPointToEnd(built.getAfterBody());
  unflatten(op.getAfterArguments(), built.getAfterArguments(), origins);
  if (failed(convertBody(*op.getAfterBody())))
    return failure();
  leaveLoop(loop, built, op.getYieldedValues(),
            built.getAfterArguments().take_back(loop.flatInits.size()));

  IRMapping toBefore;
  toBefore.map(built.getAfterArguments(), forwarded);
  removeInvariants(built,
                   llvm::map_to_vector(built.getYieldedValues(), [&](Value v) {
                     return toBefore.lookupOrDefault(v);
                   }));
  SmallVector<Value> results = built.getResults();
  for (auto [value, argument, result] :
       llvm::zip(condition.getArgs(), built.getAfterArguments(), results)) {
    if (built.isDefinedOutsideOfLoop(value)) {
      argument.replaceAllUsesWith(value);
      result = value;
    }
  }

  for (Buffer &origin : origins)
    for (auto [argument, result] : llvm::zip(loop.arguments, loop.results))
      if (origin.storages.remove(argument.storages.front()))
        join(origin, result);
  unflatten(op.getResults(), results, origins);
  return success();
}
