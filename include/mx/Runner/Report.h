//===- Report.h - What mx-run prints ----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNNER_REPORT_H
#define MX_RUNNER_REPORT_H

#include "mx/Runner/Session.h"
#include "mx/Support/Interface.h"
#include "llvm/Support/JSON.h"

namespace mlir::mx {

/// Findings in two forms: for people, and as the members of a JSON object.
struct Report {
  std::string text;
  llvm::json::Object json;

  /// Adds rows whose columns are aligned to the left.
  void addTable(ArrayRef<SmallVector<std::string>> rows);
};

/// Returns `text` as JSON, which only holds UTF-8.
llvm::json::Value toJsonText(StringRef text);

/// Returns the ports of a compiled model.
ModelInterface getPorts(const mx_model &model);

/// Lists the ports and the names of the weights.
void reportInterface(Report &report, const ModelInterface &interface,
                     ArrayRef<std::string> weights);

/// Lists the results of the last call, with their first elements.
void reportOutputs(Report &report, const Session &session);

/// Calls the model for about `seconds`, and reports the time of one call.
llvm::Error reportBenchmark(Report &report, Session &session, double seconds);

/// A model that has been called once, and the size of its library.
struct Contender {
  Session &session;
  size_t bytes;
};

/// Reports how far the outputs of `reduced` are from those of `exact`. Then
/// calls each for about `seconds`, and reports the time and the size saved.
llvm::Error reportComparison(Report &report, Contender reduced, Contender exact,
                             double seconds);

/// Calls a model compiled for profiling for about `seconds`, and reports each
/// kernel's time and speed.
llvm::Error reportProfile(Report &report, Session &session, double seconds);

} // namespace mlir::mx

#endif // MX_RUNNER_REPORT_H
