//===- CommandLine.cpp - The flags of a compilation -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CommandLine.h"

#include "mx/Machine/Processor.h"

using namespace mlir;
using namespace mlir::mx;

llvm::Expected<CompileOptions> CompileFlags::getOptions() const {
  CompileOptions options;
  for (StringRef flag : shapes)
    if (llvm::Error error = options.import.addShape(flag))
      return error;
  for (StringRef flag : constants)
    if (llvm::Error error = options.import.addConstant(flag))
      return error;
  options.states.assign(states.begin(), states.end());
  options.import.exposedWeights.assign(wrt.begin(), wrt.end());
  options.import.overridable.assign(overridable.begin(), overridable.end());
  options.mode = mode;
  options.checkpoint = checkpoint;
  if (!states.empty() &&
      (mode == DerivativeMode::Forward || mode == DerivativeMode::Backward))
    return llvm::createStringError(
        "--state cannot go with half of an adjoint, since both halves need "
        "the same inputs");
  options.streams.assign(streams.begin(), streams.end());
  options.batchStreams = batchStreams;
  if ((!streams.empty() || batchStreams) &&
      (mode != DerivativeMode::Primal || !wrt.empty()))
    return llvm::createStringError(
        "--stream and --batch-streams cannot go with derivatives");
  if (batchStreams && !device.empty())
    return llvm::createStringError(
        "--batch-streams cannot go with --device, whose stages hold the state "
        "of one stream each");
  if (device.empty() &&
      (device.getNumOccurrences() || deviceGraph.getNumOccurrences()))
    return llvm::createStringError(
        "expected --device with a device's name or file");
  options.device = device;
  options.deviceGraph = deviceGraph;
  options.patternFiles.assign(patternFiles.begin(), patternFiles.end());
  if (target.getNumOccurrences())
    options.lowering.target = target;
  else if (StringRef preferred = std::getenv("MX_TARGET"); !preferred.empty())
    options.lowering.target = preferred;
  if (llvm::Error error =
          Processor::lookupAll(options.lowering.target).takeError())
    return error;
  options.lowering.backend = backend;
  options.lowering.intermediates = intermediates;
  options.lowering.tileRows = tileRows;
  options.lowering.chunkRows = chunkRows;
  if (stripWidth.getNumOccurrences())
    options.lowering.stripWidth = stripWidth;
  options.lowering.winograd = !noWinograd;
  options.lowering.precision = precision;
  options.keptNodes.assign(keptNodes.begin(), keptNodes.end());
  return options;
}
