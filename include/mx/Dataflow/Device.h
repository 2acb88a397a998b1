//===- Device.h - What a device file says -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DATAFLOW_DEVICE_H
#define MX_DATAFLOW_DEVICE_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/JSON.h"

#include <map>

namespace mlir::mx::dataflow {

/// The sizes that one dimension may have. A dynamic size meets only the
/// default.
struct SizeCondition {
  int64_t min = 0;
  int64_t max = INT64_MAX;
  int64_t multipleOf = 1;

  bool operator==(const SizeCondition &) const = default;
};

using ShapeCondition = std::vector<SizeCondition>;

/// One entry of `ops`: an operator, and the conditions under which it runs.
struct OperatorRule {
  /// An ONNX type, an MLIR name, a pattern's name, or "*".
  std::string kind;
  /// Element types, as MLIR prints them. Empty allows all.
  std::vector<std::string> types;
  bool staticShapes = false;
  int64_t maxRank = INT64_MAX;
  int64_t maxElements = INT64_MAX;
  /// How many tensors may change from frame to frame.
  int64_t maxInputs = INT64_MAX;
  std::optional<ShapeCondition> inputShape, weightShape, outputShape;
  /// The values that each attribute may have.
  std::map<std::string, llvm::json::Array> attributes;
};

/// The connection between the host and a device.
struct Link {
  double bytesPerSecond = 0;
  double latencySeconds = 0;
};

/// The generator that compiles stages as it does host code. It has no
/// `CodeGenerator` object.
inline constexpr StringLiteral kHostGenerator = "pipeline";

struct Device {
  std::string name;
  std::string codeGenerator = kHostGenerator.str();
  /// Paths, or empty.
  std::string plugin, patterns;
  std::vector<OperatorRule> rules;

  int64_t chips = 1;
  int64_t weightBytesPerChip = INT64_MAX;
  /// The most streams that may be open at once, or 0 for any number.
  int64_t streams = 0;
  /// Of one chip. It is 0 if unknown, and then nothing is estimated.
  double operationsPerSecond = 0;
  double hostOperationsPerSecond = 5e10;
  /// Absent if the device shares the host's memory.
  std::optional<Link> link;

  /// Reads a value of `--device`: an installed device's name, or a file.
  static llvm::Expected<Device> load(StringRef nameOrPath);

  /// Returns the folder of the installed device files.
  static std::string getInstalledFolder();
};

} // namespace mlir::mx::dataflow

#endif // MX_DATAFLOW_DEVICE_H
