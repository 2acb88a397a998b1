//===- Schedule.cpp - The dispatcher's tables -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"

#include "DataBuilder.h"

using namespace mlir;
using namespace mlir::mx;
using namespace mlir::mx::dataflow;

Port mx::getValuePort(Value value, const ModelInterface &interface) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    size_t port = interface.argumentPorts[argument.getArgNumber()];
    if (port < interface.inputs.size())
      return interface.inputs[port];
    if (port -= interface.inputs.size(); port < interface.states.size())
      return interface.states[port];
  }
  Port port{"", getPortType(getElementTypeOrSelf(value))};
  if (auto tensor = dyn_cast<RankedTensorType>(value.getType()))
    for (int64_t size : tensor.getShape())
      port.shape.push_back(ShapedType::isDynamic(size) ? MX_DYNAMIC : size);
  port.dimNames.resize(port.shape.size());
  return port;
}

namespace {

/// Builds the structures of `Runtime/Schedule.h`.
class ScheduleBuilder : DataBuilder {
public:
  ScheduleBuilder(llvm::Module &module, const Routine &routine,
                  ArrayRef<StepCode> code, const ModelInterface &interface)
      : DataBuilder(module), routine(routine),
        code(code.slice(routine.firstStep, routine.steps.size())),
        interface(interface) {}

  void build() {
    numberValues();
    SmallVector<PackOp> divided = llvm::filter_to_vector(
        routine.packs, [](PackOp op) { return op.getUnpack().getLayouts(); });
    auto unpacked = [&](PackOp op) {
      return getPacking(op, op.getPrevious(), op.getUnpack().getPieces());
    };
    auto packed = [&](PackOp op) {
      return getPacking(op, op.getState(), op.getPieces());
    };
    Constant *schedule = addGlobal(getStruct(
        {getList(entries, [&](const Entry &entry) { return getValue(entry); }),
         b.getInt64(routine.arguments.size()), getList(divided, unpacked),
         getList(llvm::seq(code.size()), [&](size_t i) { return getStep(i); }),
         getList(divided, packed), getIds(routine.results)}));

    addForwarder("mxrt_main", "mxrt_dispatch", b.getInt32Ty(), schedule);
    if (llvm::any_of(code, std::mem_fn(&StepCode::device)))
      addForwarder("mxrt_release", "mxrt_unload", b.getVoidTy(), schedule);
    addGlobal(b.getInt64(slotCount + 1))->setName("mxrt_slot_count");
  }

private:
  struct Entry {
    Value value;
    int64_t result = -1, slot = -1;
  };

  /// Looks through the packing of a whole state, which copies nothing.
  Value resolve(Value value) const {
    value = getOrigin(value);
    if (routine.packs.empty())
      return value;
    if (auto pack = value.getDefiningOp<PackOp>();
        pack && !pack.getUnpack().getLayouts())
      return resolve(pack.getPieces().front());
    auto unpack = value.getDefiningOp<UnpackOp>();
    return unpack && !unpack.getLayouts() ? unpack.getState() : value;
  }

  /// A step's own slots are dead between steps, so all steps share them. The
  /// values come next, and reuse a slot after its last reader.
  void numberValues() {
    for (const StepCode &step : code)
      slotCount = std::max(slotCount, step.slotCount);
    DenseMap<Value, int64_t> results;
    for (auto [index, value] : llvm::enumerate(routine.results))
      results.try_emplace(resolve(value), index);
    DenseMap<Value, size_t> lastReaders;
    for (auto [index, step] : llvm::enumerate(routine.steps))
      for (Value input : step.inputs)
        lastReaders[resolve(input)] = index;
    for (PackOp pack : routine.packs)
      for (Value piece : pack.getPieces())
        lastReaders.erase(resolve(piece));

    SmallVector<int64_t> freeSlots;
    auto add = [&](Value value) {
      if (!ids.try_emplace(value, entries.size()).second)
        return;
      Entry &entry = entries.emplace_back(value);
      if (entries.size() <= routine.arguments.size())
        return;
      entry.result = results.lookup_or(value, -1);
      if (entry.result < 0)
        entry.slot = freeSlots.empty() ? slotCount++ : freeSlots.pop_back_val();
    };
    llvm::for_each(routine.arguments, add);
    for (PackOp pack : routine.packs)
      for (Value piece : pack.getUnpack().getPieces())
        add(resolve(piece));
    for (auto [index, step] : llvm::enumerate(routine.steps)) {
      llvm::for_each(step.outputs, add);
      for (Value input : step.inputs)
        if (int64_t slot = entries[getId(input)].slot;
            slot >= 0 && lastReaders.lookup_or(resolve(input), -1) == index)
          freeSlots.push_back(slot);
    }
    for (PackOp pack : routine.packs)
      add(resolve(pack));
  }

  int64_t getId(Value value) const { return ids.at(resolve(value)); }

  Constant *getList(const auto &items, auto convert) {
    return getStruct(
        {getArray(items, convert), b.getInt64(llvm::range_size(items))});
  }

  Constant *getIds(ArrayRef<Value> values) {
    return getList(values, [&](Value v) { return b.getInt64(getId(v)); });
  }

  Constant *getValue(const Entry &entry) {
    Port port = getValuePort(entry.value, interface);
    return getStruct({b.getInt64(port.type), getIntegers(port.shape),
                      b.getInt64(port.shape.size()), b.getInt64(entry.result),
                      b.getInt64(entry.slot)});
  }

  Constant *getStep(size_t index) {
    const StepCode &step = code[index];
    return getStruct(
        {getString(step.name),
         step.device ? getNull() : module.getFunction(step.main),
         step.device ? step.device : getNull(),
         step.device ? step.program : getNull(),
         b.getInt64(step.device
                        ? step.program->getValueType()->getArrayNumElements()
                        : 0),
         b.getInt64(step.site), getIds(routine.steps[index].inputs),
         getIds(routine.steps[index].outputs)});
  }

  Constant *getPacking(PackOp pack, Value state, ValueRange pieces) {
    auto getWindow = [&](size_t index) {
      auto layout =
          cast<StridedLayoutAttr>((*pack.getUnpack().getLayouts())[index]);
      return getStruct({b.getInt64(getId(pieces[index])),
                        b.getInt64(layout.getOffset()),
                        getIntegers(layout.getStrides())});
    };
    return getStruct({b.getInt64(getId(state)),
                      getList(llvm::seq(pieces.size()), getWindow)});
  }

  /// Defines `name(frame)` as `callee(frame, schedule)`.
  void addForwarder(StringRef name, StringRef callee, llvm::Type *resultType,
                    Constant *schedule) {
    llvm::Type *pointer = b.getPtrTy();
    auto *function = llvm::Function::Create(
        llvm::FunctionType::get(resultType, pointer, /*isVarArg=*/false),
        llvm::GlobalValue::ExternalLinkage, name, module);
    llvm::IRBuilder<> body(
        llvm::BasicBlock::Create(b.getContext(), "", function));
    llvm::Value *result = body.CreateCall(
        module.getOrInsertFunction(callee, resultType, pointer, pointer),
        {function->getArg(0), schedule});
    body.CreateRet(resultType->isVoidTy() ? nullptr : result);
  }

  const Routine &routine;
  ArrayRef<StepCode> code;
  const ModelInterface &interface;
  std::vector<Entry> entries;
  DenseMap<Value, int64_t> ids;
  int64_t slotCount = 0;
};

} // namespace

void mx::addDispatch(llvm::Module &module, const Routine &routine,
                     ArrayRef<StepCode> code, const ModelInterface &interface) {
  ScheduleBuilder(module, routine, code, interface).build();
}
