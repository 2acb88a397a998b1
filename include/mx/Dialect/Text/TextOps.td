//===- TextOps.td - Hashed text features -------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_TEXT_TEXTOPS_TD
#define MX_DIALECT_TEXT_TEXTOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Text_Dialect : Dialect {
  let name = "text";
  let cppNamespace = "::mlir::mx::text";
  let summary = "Features of text that need no vocabulary";
  let description = [{
    This dialect starts from the hashes of tokens. Splitting and hashing have no
    ops on purpose: they branch on every byte and are chosen at run time, so the
    runtime's tokenizer does them. Nor has the embedding lookup, which is an
    ordinary gather.
  }];
}

def Text_MixOp : Op<Text_Dialect, "mix", [Pure]> {
  let summary = "Mixes each hash with those before it";
  let description = [{
    A window slides along the first dimension of `hashes`; any other dimensions
    are independent texts. Slot 0 holds the newest hash, and every slot starts
    as `0xDEADBEEF`. Each hash yields one feature per row of each matrix: the
    row's dot product with the window, modulo 2^32. The features are the
    result's last dimension, with the matrices interleaved row by row.

    An entry of `matrices` is one of:

    - `unigram`, `osb`, `markov` or `string`: a built-in pair of matrices;
    - such a name with `.first` or `.second`: one of the pair;
    - `vector: WINDOW ROWS c1 c2 ...`: coefficients, row by row. The window is
      at most 32, and the rows at most 256.

    All the matrices have the same number of rows.

    ```mlir
    %features = text.mix ["osb"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
    ```

    With `window`, the op continues a text and also returns the next window. Its
    first dimension has at least the widest matrix's slots, with newer hashes at
    higher indexes.
    Slots are stored XOR `0xDEADBEEF`, so that zeros, which every streaming
    state starts from, begin a text.

    ```mlir
    %features, %next = text.mix ["vector: 3 1 1 1 1"] %hashes window %window
        : (tensor<?xi32>, tensor<3xi32>) -> (tensor<?x1xi32>, tensor<3xi32>)
    ```
  }];

  let arguments = (ins
    ConfinedAttr<StrArrayAttr, [ArrayMinCount<1>]>:$matrices,
    Non0RankedTensorOf<[I32]>:$hashes,
    Optional<Non0RankedTensorOf<[I32]>>:$window);
  let results = (outs
    Non0RankedTensorOf<[I32]>:$features,
    Optional<Non0RankedTensorOf<[I32]>>:$next_window);

  let assemblyFormat = [{
    $matrices $hashes (`window` $window^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;

  let extraClassDeclaration = [{
    /// Parses and interleaves the matrices, and reports any mistake in them.
    FailureOr<Matrix> getCoefficients();
  }];
}

#endif // MX_DIALECT_TEXT_TEXTOPS_TD
