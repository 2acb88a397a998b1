//===- Trial.h - A model that is compiled to be run -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_CALIBRATION_TRIAL_H
#define MX_CALIBRATION_TRIAL_H

#include "mx/Driver/Tool.h"
#include "mx/Runner/Session.h"

namespace mlir::mx {

/// A library that has been compiled in memory, and loaded.
struct Trial {
  static FailureOr<Trial> compile(Invocation &invocation,
                                  llvm::MemoryBufferRef source,
                                  const CompileOptions &options);

  std::unique_ptr<llvm::MemoryBuffer> code;
  const mx_model *model = nullptr;
};

/// Hides warnings and remarks, which the compilation that follows some trials
/// gives once.
struct QuietScope : ScopedDiagnosticHandler {
  explicit QuietScope(MLIRContext *context)
      : ScopedDiagnosticHandler(context, [](Diagnostic &message) {
          return success(message.getSeverity() != DiagnosticSeverity::Error);
        }) {}
};

} // namespace mlir::mx

#endif // MX_CALIBRATION_TRIAL_H
