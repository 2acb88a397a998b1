//===- Passes.td - Rewrites of linalg on tensors -----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_TRANSFORMS_PASSES_TD
#define MX_TRANSFORMS_PASSES_TD

include "mx/Machine/Options.td"

class WaistPass<string name> : Pass<name, "func::FuncOp"> {
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "cf::ControlFlowDialect",
    "linalg::LinalgDialect", "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

def RerollLoops : Pass<"reroll-loops", "func::FuncOp"> {
  let summary = "Turns the steps of an unrolled recurrence back into a loop";
  let description = [{
    Tracing a cell in a Python loop writes out each step. This finds copies of a
    group of ops with a sum among them, of which each takes results of the one
    before, and which differ only in evenly spaced offsets of slices. They become
    an `scf.for`, which is compiled once and whose projections can be hoisted.

    Results that other ops use are gathered in one tensor, which takes the place of
    their concatenation. Equal constants must already be one value, as after `--cse`.
  }];
  let options = [
    Option<"minSteps", "min-steps", "unsigned", "6",
           "The fewest steps that become a loop, and 3 at least">
  ];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect",
                           "scf::SCFDialect", "tensor::TensorDialect"];
}

def SetTarget : Pass<"set-target", "ModuleOp"> {
  let summary = "Say which processor the module is compiled for";
  let description = [{
    Sets the module's attribute `mx.target`, which every later pass tunes for.
    Without that attribute, they tune for the host.
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "A value of mx-compile's `--target`; none changes nothing">
  ];
}

def NormalizeTensors : WaistPass<"normalize-tensors"> {
  let summary = "Bring linalg on tensors to the form that other passes expect";
  let description = [{
    Named linalg ops, `tensor.generate` and `tensor.splat` become
    `linalg.generic`. A size is taken from where it was first computed. An op
    over a single point becomes scalar code, and so does a single element that a
    loop carries. A loop's counters become functions of its induction variable,
    and what it carries without anyone reading it is dropped. If only one step
    of its output is read, as in `y[-1]`, the others are not kept. An
    invariant that both sides of a branch compute leaves the loop.
  }];
}

def FoldConstants : WaistPass<"fold-constants"> {
  let summary = "Compute the tensors that depend on constants alone";
  let description = [{
    Only the end of each chain is stored. Broadcasts and fills are left as they
    are, since kernels read through them.
  }];
}

def SplitContractions : WaistPass<"split-contractions"> {
  let summary = "Give each slice of a product a contraction of its own";
  let description = [{
    Exporters write a cell as one `[N, 4H]` product and then slice out the
    gates. As four `[N, H]` products of sliced weights, which
    `--merge-contractions` joins again, the gates of a unit meet in registers.

    A sum of many outer products, such as the gradient of a weight, is split
    along its reduction instead, into a loop over blocks that stay in the cache.
  }];
}

def MergeContractions : WaistPass<"merge-contractions"> {
  let summary = "Merge contractions that share an operand and their loops";
  let description = [{
    Up to four independent contractions become one `linalg.generic` with several
    results, which reads the shared operand once. Where the target has too few
    registers for several rows of them all, they become two.
  }];
  let options = [TargetOption<>];
}

def HoistProjections : WaistPass<"hoist-projections"> {
  let summary = "Compute the products of a loop's inputs ahead of it";
  let description = [{
    A contraction of invariant weights with one step's slice of an invariant
    tensor becomes one product over many steps, which reads the weights once for
    all of them. The loop is cut into chunks, so memory does not grow with its
    length. A batch that is tall enough to reuse the weights by itself, which
    takes more rows for weights beyond the second cache, is left alone. So are
    a loop of one or two steps, and weights that stay in the nearest cache. If
    the batch or the length is dynamic, an `scf.if` chooses.
  }];
  let options = [
    TargetOption<>,
    Option<"chunkRows", "chunk-rows", "int64_t", "96",
           "The rows of one hoisted product; 0 hoists nothing">
  ];
}

def ChooseLayouts : WaistPass<"choose-layouts"> {
  let summary = "Store the channels last in chains of convolutions";
  let description = [{
    A convolution that gives a vector of channels at many positions starts a
    chain. The maps, pools, paddings, concatenations and convolutions that read
    it continue the chain, and each convolution sums along the channels
    innermost. Other ops, the results and the bodies of loops keep their order.
  }];
}

def FormStrips : WaistPass<"form-strips"> {
  let summary = "Compute chains of ops a strip of their length at a time";
  let description = [{
    A chain of windows, products and maps becomes a loop over strips of its last
    result, so that what it stores on the way stays in cache and does not grow
    with the length. Each strip computes again what its windows share with its
    neighbours. A reduction over the length ends a chain, and so does a halo
    that would cost more than the strips save. Short static lengths are left
    alone, and so is a function with a state.
  }];
  let options = [
    Option<"width", "width", "unsigned", "0",
           "The width of every chain's strips, instead of the cost model's">
  ];
}

def ApplyWinograd : WaistPass<"apply-winograd"> {
  let summary = "Trade the products of wide convolutions for additions";
  let description = [{
    Along one axis or two, a float32 convolution with constant weights and its
    channels last takes tiles of four outputs, for about half the products on
    each axis. Rounding errors grow, and an infinity or a NaN reaches its whole
    tile. A function with resident state is left alone, and so are the open
    sizes of one that returns a state.
  }];
}

def PackWeights : WaistPass<"pack-weights"> {
  let summary = "Lay out the weights of contractions in the order of use";
  let description = [{
    Weights become `[blocks][reduction][result][lanes]`, padded with zeros, and
    are read through `floordiv` and `mod`. The layout is built from ordinary
    tensor ops: `--fold-constants` computes it for constants, and
    `--loop-invariant-code-motion` moves it out of loops for the rest. Where the
    rows and the columns are both open, the columns are copied to whole tiles.
  }];
  let options = [TargetOption<>];
}

#endif // MX_TRANSFORMS_PASSES_TD
