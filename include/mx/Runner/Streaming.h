//===- Streaming.h - Measuring a stream of frames ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_RUNNER_STREAMING_H
#define MX_RUNNER_STREAMING_H

#include "mx/Runner/Report.h"

namespace mlir::mx {

/// Says what runs where, and what the device is estimated to reach, if the
/// model was compiled for one.
void reportPartition(Report &report, const mx_model &model);

/// Repeats the session's inputs as one stream, for about `seconds` by plain
/// calls and as long through the asynchronous runtime, and reports both. The
/// end of the second run goes to `tracePath`, unless that is empty, as a
/// timeline in Chrome's format. `threads` is as for `Session::create`.
llvm::Error reportStreaming(Report &report, Session &session, int32_t threads,
                            double seconds, StringRef tracePath);

} // namespace mlir::mx

#endif // MX_RUNNER_STREAMING_H
