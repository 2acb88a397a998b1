//===- Options.h - How to compile a model -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DRIVER_OPTIONS_H
#define MX_DRIVER_OPTIONS_H

#include "mx/Autodiff/Autodiff.h"
#include "mx/Import/Onnx/Import.h"
#include "mx/Pipelines/Lowering.h"

namespace mlir::mx {

/// The system of a target that has one.
enum class System { Linux, Windows, MacOS };

/// All that `mx-compile` and `mx-run` can be told about a compilation.
struct CompileOptions {
  OnnxImportOptions import;
  /// Pairs `OUT=IN` of an output and the input that it feeds in the next call.
  std::vector<std::string> states;
  /// Files of PDLL or PDL patterns.
  std::vector<std::string> patternFiles;
  /// What to build of the derivative by `import.exposedWeights`, which names
  /// inputs too.
  DerivativeMode mode = DerivativeMode::Primal;
  bool checkpoint = false;
  /// An installed device's name, a device file, or "" for none.
  std::string device;
  /// A file for a Graphviz picture of the partition, or "".
  std::string deviceGraph;
  /// The nodes that keep their precision.
  std::vector<std::string> keptNodes;
  LoweringOptions lowering;
  /// The threads that a context uses unless told otherwise.
  int32_t threads = 1;
  /// Each input that arrives in chunks, as `NAME:AXIS=CHUNK`.
  std::vector<std::string> streams;
  /// Whether one call can advance many streams.
  bool batchStreams = false;
  /// Linux, if this is not set.
  std::optional<System> system;
  /// The name of a shared library's file, whose extension must suit the system.
  std::string fileName;
  /// Each as `NODE=PRECISION`. `keptNodes` overrides them.
  std::vector<std::string> nodePrecisions;
  /// Whether a tool is to choose those, by the samples in the folder
  /// `calibration`. The functions that compile do not.
  bool choosesPrecisions = false;
  std::string calibration;
  /// The error that the choice may cost an output: the greatest difference, or
  /// if `isErrorRelative`, the ratio of the Euclidean norms.
  double maxError = 0;
  bool isErrorRelative = false;
};

} // namespace mlir::mx

#endif // MX_DRIVER_OPTIONS_H
