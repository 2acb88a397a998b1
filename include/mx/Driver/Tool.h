//===- Tool.h - What mx-compile and mx-run share ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DRIVER_TOOL_H
#define MX_DRIVER_TOOL_H

#include "mlir/Support/Timing.h"
#include "mx/Driver/Options.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::mx {

/// One run of a command-line tool that compiles.
struct Invocation {
  MLIRContext &context;
  CompileOptions options;
  TimingScope &timing;
  /// The first flag given that only a compilation can honour, or "".
  StringRef compileFlag;
  /// Whether `--threads` was given.
  bool hasThreads;

  /// Reports `error` as a diagnostic, and fails if it is one.
  LogicalResult report(llvm::Error error) const;
  InFlightDiagnostic emitError() const;
};

/// The category in which `--help` shows a tool's own flags.
llvm::cl::OptionCategory &getToolCategory();

/// Parses the flags that `CompileOptions` stands for, MLIR's for debugging and
/// the tool's own. Calls `body` with diagnostics going to standard error, and
/// returns the exit status. It is 1 even if the tool crashes.
int runTool(int argc, char **argv, StringRef overview,
            function_ref<LogicalResult(Invocation &)> body);

} // namespace mlir::mx

#endif // MX_DRIVER_TOOL_H
