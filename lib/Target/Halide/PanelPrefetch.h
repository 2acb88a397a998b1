//===- PanelPrefetch.h - Fetches the next panel of weights ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_LIB_TARGET_HALIDE_PANELPREFETCH_H
#define MX_LIB_TARGET_HALIDE_PANELPREFETCH_H

#include <Halide.h>

namespace mlir::mx::halide {

/// A `halide.prefetch_panel`, in Halide's terms.
struct PanelPrefetch {
  Halide::ImageParam weights;
  int elements, lines;
  /// In panels: where the pipeline starts to fetch, and how much it fetches.
  Halide::Expr start, share;
};

/// Adds the lowering pass that carries out `prefetch`.
void addPanelPrefetch(Halide::Pipeline &pipeline, PanelPrefetch prefetch);

} // namespace mlir::mx::halide

#endif // MX_LIB_TARGET_HALIDE_PANELPREFETCH_H
