//===- Program.cpp - A model's description as LLVM constants --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "mx/Runtime/Program.h"
#include "DataBuilder.h"
#include "Features.h"
#include "mx/Target/Library/Library.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"

using namespace mlir;
using namespace mlir::mx;

namespace {
/// Builds the structures of `Model.h` and `Program.h`, member by member.
class ProgramBuilder : DataBuilder {
public:
  using DataBuilder::DataBuilder;

  llvm::GlobalVariable *getProgram(const ModelInterface &interface,
                                   const ModelInfo &info,
                                   const Processor &processor,
                                   const FeatureWords &features) {
    auto port = [&](const Port &item) { return getPort(item); };
    auto property = [&](const auto &item) {
      return getStruct({getString(item.first), getString(item.second)});
    };
    auto source = [&](mxrt::SizeSource item) {
      return getStruct({b.getInt64(item.input), b.getInt64(item.value)});
    };
    Constant *model = getStruct(
        {b.getInt32(MX_INTERFACE_VERSION), b.getInt32(info.threads),
         module.getOrInsertGlobal("mxrt_functions", b.getInt8Ty()),
         getString(info.name), getString(llvm::join(processor.features, ",")),
         getArray(interface.inputs, port), getSize(interface.inputs.size()),
         getArray(interface.outputs, port), getSize(interface.outputs.size()),
         getArray(interface.states, port), getSize(interface.states.size()),
         getArray(interface.properties, property),
         getSize(interface.properties.size()), takeSymbol("mxrt_partition"),
         getTimelines(interface), b.getInt64(interface.batchesStreams)});
    return addGlobal(getStruct(
        {model, takeSymbol("mxrt_main"), takeSymbol("mxrt_slot_count"),
         takeSymbol("mxrt_release"), getIntegers(interface.argumentPorts),
         getIntegers(interface.resultPorts),
         getArray(interface.stateSizes,
                  [&](const auto &sizes) { return getArray(sizes, source); }),
         getIntegers(interface.givenPorts),
         getSize(interface.givenPorts.size()),
         getIntegers(interface.rankedPorts),
         getSize(interface.rankedPorts.size()),
         getSize(interface.clock.value_or(0)), getSize(interface.flushCalls),
         llvm::ConstantDataArray::get(b.getContext(), features)}));
  }

private:
  Constant *getTimelines(const ModelInterface &interface) {
    if (!interface.clock)
      return getNull();
    return getArray(
        llvm::concat<const Port>(interface.inputs, interface.outputs),
        [&](const Port &port) {
          auto [axis, delay] = port.timeline.value_or(mx_timeline{-1, 0});
          return getStruct({b.getInt64(axis), b.getInt64(delay)});
        });
  }

  Constant *getPort(const Port &port) {
    return getStruct({getString(port.name), b.getInt32(port.type),
                      b.getInt32(port.shape.size()), getIntegers(port.shape),
                      getArray(port.dimNames,
                               [&](StringRef name) { return getString(name); }),
                      port.defaultValue
                          ? getTensor(port.type, *port.defaultValue)
                          : getNull()});
  }

  Constant *getTensor(mx_type type, const ConstantData &value) {
    std::string bytes;
    for (int64_t copies = value.isSplat ? value.type.getNumElements() : 1;
         copies > 0; --copies)
      bytes.append(value.bytes.begin(), value.bytes.end());
    return addGlobal(
        getStruct({b.getInt32(type), b.getInt32(value.type.getRank()),
                   getIntegers(value.type.getShape()), getBytes(bytes)}));
  }

  /// Makes a definition private, and frees its name. Only a partitioned model
  /// has all of them.
  Constant *takeSymbol(StringRef name) {
    llvm::GlobalValue *symbol = module.getNamedValue(name);
    if (!symbol)
      return getNull();
    symbol->setLinkage(llvm::GlobalValue::InternalLinkage);
    symbol->setName(name + ".model");
    return symbol;
  }
};
} // namespace

llvm::Expected<llvm::GlobalVariable *>
mx::addProgram(llvm::Module &module, const ModelInterface &interface,
               const ModelInfo &info, const Processor &processor) {
  llvm::Expected<FeatureWords> features = getFeatureWords(processor);
  if (!features)
    return features.takeError();
  return ProgramBuilder(module).getProgram(interface, info, processor,
                                           *features);
}
