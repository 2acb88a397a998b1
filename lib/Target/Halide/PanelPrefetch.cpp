//===- PanelPrefetch.cpp - Fetches the next panel of weights --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Halide's `prefetch` fetches as much as an iteration reads, so every tile
// would fetch the whole panel. Here each fetches its share, little by little:
//
//   for tile in [0, tiles), over all the loops around the sum:
//     for k:
//       prefetch(weights, (start + share * tile / tiles) * elements + k * step)
//       ... weights[...] ...

#include "PanelPrefetch.h"

#include "mx/Machine/CostModel.h"

using namespace Halide;
using namespace Halide::Internal;
using mlir::mx::kLineBytes, mlir::mx::halide::PanelPrefetch;

namespace {

class PanelPrefetcher final : public IRMutator {
public:
  explicit PanelPrefetcher(PanelPrefetch prefetch)
      : prefetch(std::move(prefetch)) {}

private:
  using IRMutator::visit;

  Expr visit(const Load *op) override {
    hasLoaded |= op->name == prefetch.weights.name();
    return IRMutator::visit(op);
  }

  Stmt visit(const For *op) override {
    Expr iteration = Variable::make(Int(32), op->name) - op->min;
    ScopedValue<bool> inLoop(hasLoaded, false);
    Stmt body;
    {
      ScopedValue<Expr> inTile(tile, tile * op->extent + iteration);
      ScopedValue<Expr> ofTiles(tiles, tiles * op->extent);
      body = mutate(op->body);
    }
    if (hasLoaded)
      body = Block::make(buildPrefetch(iteration, op->extent), body);
    return For::make(op->name, op->min, op->extent, op->for_type,
                     op->partition_policy, op->device_api, body);
  }

  Stmt buildPrefetch(const Expr &iteration, const Expr &iterations) const {
    Type type = prefetch.weights.type();
    int line = kLineBytes / type.bytes();
    Expr count = cast<int>(prefetch.share * prefetch.elements / tiles);
    Expr first = cast<int>(prefetch.start * prefetch.elements) + tile * count;
    Expr step =
        min((count + iterations - 1) / iterations, prefetch.lines * line);
    std::vector<Stmt> fetches(prefetch.lines);
    for (int index = 0; index < prefetch.lines; ++index)
      fetches[index] = Evaluate::make(
          Call::make(type, Call::prefetch,
                     {Variable::make(Handle(), prefetch.weights.name()),
                      first + iteration * step + index * line, 1, 1},
                     Call::Intrinsic));
    return Block::make(fetches);
  }

  PanelPrefetch prefetch;
  Expr tile = 0, tiles = 1;
  /// Whether the innermost loop so far reads the weights.
  bool hasLoaded = false;
};

} // namespace

void mlir::mx::halide::addPanelPrefetch(Pipeline &pipeline,
                                        PanelPrefetch prefetch) {
  pipeline.add_custom_lowering_pass(new PanelPrefetcher(std::move(prefetch)));
}
