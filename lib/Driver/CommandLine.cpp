//===- CommandLine.cpp - The flags of a compilation -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CommandLine.h"

#include "mx/Machine/Processor.h"
#include "llvm/ADT/StringExtras.h"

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
  if (llvm::Error error = readPrecisions(options))
    return error;
  return options;
}

llvm::Error CompileFlags::readPrecisions(CompileOptions &options) const {
  options.keptNodes.assign(keptNodes.begin(), keptNodes.end());
  options.nodePrecisions.assign(nodePrecisions.begin(), nodePrecisions.end());
  options.calibration = calibration;
  options.choosesPrecisions = precision == kAutomatic;
  if (!options.choosesPrecisions) {
    options.lowering.precision = precision;
    return maxError.getNumOccurrences() || calibration.getNumOccurrences()
               ? llvm::createStringError(
                     "--calibration and --max-error need --precision auto")
               : llvm::Error::success();
  }
  if (calibration.empty() || maxError.empty())
    return llvm::createStringError(
        "--precision auto needs --calibration DIR and --max-error E");
  if (!nodePrecisions.empty())
    return llvm::createStringError("--precision auto chooses each "
                                   "--node-precision itself; use --keep-f32");
  StringRef number = maxError;
  options.isErrorRelative = number.consume_back("%");
  if (!llvm::to_float(number, options.maxError) || !(options.maxError >= 0) ||
      std::isinf(options.maxError))
    return llvm::createStringError(
        "--max-error " + maxError +
        ": expected a number such as 0.02, or a share such as 1%");
  options.maxError /= options.isErrorRelative ? 100 : 1;
  return llvm::Error::success();
}
