//===- Arena.cpp - The memory that a context needs ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runtime/Program.h"
#include "mx/Target/Library/Library.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::mx;

using namespace mxrt;

static uint64_t roundToLines(uint64_t bytes) {
  return llvm::alignTo(std::max<uint64_t>(bytes, 1), kCacheLine);
}

/// An arena keeps a block's size in a line before it.
static uint64_t getBlock(uint64_t bytes) {
  return kCacheLine + roundToLines(bytes);
}

static uint64_t getBytes(const Port &port) {
  return llvm::product_of(port.shape, uint64_t(mx_get_type_bytes(port.type)));
}

/// Follows `Tables::allocate`.
static uint64_t getTables(const ModelInterface &interface) {
  uint64_t states = interface.states.size(), sizes = 0;
  for (const Port &port :
       llvm::concat<const Port>(interface.inputs, interface.outputs,
                                interface.states, interface.states))
    sizes += 1 + port.shape.size();
  return getBlock(kMaxViewBytes * (interface.inputs.size() + states +
                                   interface.givenPorts.size())) +
         getBlock(kMaxViewBytes * (interface.outputs.size() + states)) +
         getBlock(sizeof(int64_t) * sizes);
}

/// Follows `mxrt::flush`.
static uint64_t getFlush(const ModelInterface &interface) {
  uint64_t saved = kCacheLine, bytes = getTables(interface);
  for (const Port &port : interface.states)
    saved += 1 + sizeof(int64_t) * port.shape.size() + getBytes(port);
  uint64_t chunks = roundToLines(sizeof(mx_tensor) * interface.inputs.size()) +
                    roundToLines(getBytes(interface.states[*interface.clock]));
  for (const Port &port : interface.inputs)
    chunks += port.timeline ? roundToLines(getBytes(port)) : 0;
  for (const Port &port : interface.outputs)
    bytes += 2 * getBlock(getBytes(port) * interface.flushCalls);
  // A flush before any call saves less, and leaves too small a hole.
  return bytes + getBlock(saved) + 2 * getBlock(chunks) +
         getBlock(kCacheLine + interface.states.size());
}

uint64_t mx::getArenaBytes(const llvm::Module &module,
                           const ModelInterface &interface) {
  if (module.getNamedValue("mxrt_partition") || interface.batchesStreams ||
      module.getNamedValue("mxrt_profile_end") ||
      llvm::any_of(llvm::concat<const Port>(interface.inputs, interface.outputs,
                                            interface.states),
                   [](const Port &port) {
                     return llvm::is_contained(port.shape, MX_DYNAMIC);
                   }))
    return 0;

  // A slot that grows leaves a hole, so each of its sizes counts.
  uint64_t bytes = 0;
  DenseSet<std::pair<llvm::Value *, llvm::Value *>> requests;
  if (const llvm::Function *reserve = module.getFunction("mxrt_reserve"))
    for (const llvm::User *call : reserve->users()) {
      auto *size = dyn_cast<llvm::ConstantInt>(call->getOperand(2));
      if (!size || !isa<llvm::ConstantInt>(call->getOperand(1)))
        return 0;
      if (requests.insert({call->getOperand(1), size}).second)
        bytes += getBlock(size->getZExtValue());
    }

  uint64_t slots =
      cast<llvm::ConstantInt>(
          module.getNamedGlobal("mxrt_slot_count")->getInitializer())
          ->getZExtValue();
  // The arena starts with its own record, at a line.
  bytes += 2 * kCacheLine + getBlock(kMaxContextBytes) + getTables(interface) +
           getBlock(interface.states.size()) +
           getBlock(kMaxBufferBytes * slots) +
           getBlock(sizeof(int64_t) * interface.rankedPorts.size());
  // An output has a second buffer too, once it is given back as an input.
  for (const Port &port :
       llvm::concat<const Port>(interface.outputs, interface.states))
    bytes += 2 * getBlock(getBytes(port));
  return bytes + (interface.clock ? getFlush(interface) : 0);
}
