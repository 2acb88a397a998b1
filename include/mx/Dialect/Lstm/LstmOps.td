//===- LstmOps.td - Recurrent layers -----------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_LSTM_LSTMOPS_TD
#define MX_DIALECT_LSTM_LSTMOPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mx/Dialect/Lstm/LstmBase.td"
include "mx/Dialect/Lstm/LstmInterfaces.td"

class Lstm_Tensor<int rank> : RankedTensorOf<[F32, F64],
    [HasAnyRankOfPred<[rank]>], rank # "D tensor">;

/// What one kind of layer adds to the operands, attributes, results and syntax
/// that all have.
class Lstm_Layer<string layerName> {
  string name = layerName;
  dag operands = (ins);
  dag attributes = (ins);
  dag results = (outs);
  string clauses = "";
}

def Lstm_LstmLayer : Lstm_Layer<"kLstm"> {
  let operands = (ins Optional<Lstm_Tensor<2>>:$cell,
                      Optional<Lstm_Tensor<1>>:$peepholes);
  let attributes = (ins UnitAttr:$coupled);
  let results = (outs Lstm_Tensor<2>:$next_cell);
  let clauses = [{
    | `cell` `(` $cell `)` | `peepholes` `(` $peepholes `)`
    | `coupled` $coupled
  }];
}

def Lstm_GruLayer : Lstm_Layer<"kGru"> {
  let attributes = (ins UnitAttr:$linear_before_reset);
  let clauses = "| `linear_before_reset` $linear_before_reset";
}

def Lstm_RnnLayer : Lstm_Layer<"kRnn">;

class Lstm_Op<string mnemonic, Lstm_Layer layer, bit isSequence>
    : Op<Lstm_Dialect, mnemonic, [
        NoMemoryEffect, AttrSizedOperandSegments, Lstm_RecurrentOpInterface,
        InferTypeOpAdaptorWithIsCompatible,
        DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let arguments = !con(
      (ins Lstm_Tensor<!if(isSequence, 3, 2)>:$input,
           Lstm_Tensor<2>:$input_weights,
           Lstm_Tensor<2>:$recurrent_weights,
           Optional<Lstm_Tensor<1>>:$bias,
           Optional<Lstm_Tensor<1>>:$recurrent_bias,
           Optional<Lstm_Tensor<2>>:$hidden),
      layer.operands,
      !if(isSequence,
          (ins Optional<1DTensorOf<[I32, I64]>>:$lengths, UnitAttr:$reverse),
          (ins)),
      (ins OptionalAttr<F64Attr>:$clip,
           OptionalAttr<Lstm_ActivationsAttr>:$activations),
      layer.attributes);
  let results = !con(!if(isSequence, (outs Lstm_Tensor<3>:$output), (outs)),
                     (outs Lstm_Tensor<2>:$next_hidden), layer.results);

  let assemblyFormat = !if(isSequence, "(`reverse` $reverse^)? ", "") # [{
    $input `weights` `(` $input_weights `,` $recurrent_weights `)`
    oilist(`bias` `(` $bias `)` | `recurrent_bias` `(` $recurrent_bias `)`
           | `hidden` `(` $hidden `)`
  }] # layer.clauses # !if(isSequence, "| `lengths` `(` $lengths `)`", "") # [{
           | `clip` `(` $clip `)`)
    (`activations` $activations^)?
    attr-dict `:` functional-type(operands, results)
  }];
  let hasCanonicalizer = 1;

  let extraClassDeclaration =
      "static const Layer &getLayer() { return " # layer.name # "; }";
  let extraClassDefinition = [{
    LogicalResult $cppClass::inferReturnTypes(MLIRContext *,
                                              std::optional<Location>,
                                              Adaptor adaptor,
                                              SmallVectorImpl<Type> &types) {
      return inferResultTypes(adaptor, getLayer(), types);
    }
    bool $cppClass::isCompatibleReturnTypes(TypeRange lhs, TypeRange rhs) {
      return succeeded(verifyCompatibleShapes(lhs, rhs));
    }
    void $cppClass::getAsmResultNames(OpAsmSetValueNameFn setName) {
      nameResults(*this, setName);
    }
  }];
}

def Lstm_CellOp : Lstm_Op<"cell", Lstm_LstmLayer, /*isSequence=*/0> {
  let summary = "One step of an LSTM";
  let description = [{
    The weights and biases hold the gates in the order i, o, f, g, and the
    peepholes in the order i, o, f. With `a(k) = x Wk^T + h Rk^T + Bk + Rbk`, and
    activations `[F, G, H]` that default to `[sigmoid, tanh, tanh]`:

    ```
    i  = F(a(i) + Pi * c)
    f  = F(a(f) + Pf * c), or 1 - i if the gates are `coupled`
    c' = f * c + i * G(a(g))
    h' = F(a(o) + Po * c') * H(c')
    ```

    `clip` bounds the argument of `H` too, but not the `c'` that is returned.

    ```mlir
    %h1, %c1 = lstm.cell %x weights(%w, %r) hidden(%h) cell(%c)
        : (tensor<?x3xf32>, tensor<32x3xf32>, tensor<32x8xf32>,
           tensor<?x8xf32>, tensor<?x8xf32>)
        -> (tensor<?x8xf32>, tensor<?x8xf32>)
    ```
  }];
}

def Lstm_SequenceOp : Lstm_Op<"sequence", Lstm_LstmLayer, /*isSequence=*/1> {
  let summary = "An LSTM over time";
  let description = [{
    Applies `lstm.cell` to each step of the input. Returns the hidden state of
    every step, and the last hidden and cell states.

    ```mlir
    %y, %h, %c = lstm.sequence reverse %x weights(%w, %r) lengths(%n) clip(3.0)
        activations [hard_sigmoid(0.2, 0.5), tanh, tanh]
        : (tensor<?x2x3xf32>, tensor<32x3xf32>, tensor<32x8xf32>, tensor<2xi32>)
        -> (tensor<?x2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>)
    ```
  }];
}

def Lstm_GruCellOp : Lstm_Op<"gru_cell", Lstm_GruLayer, /*isSequence=*/0> {
  let summary = "One step of a GRU";
  let description = [{
    The weights and biases hold the gates in the order z, r, n. With activations
    `[F, G]` that default to `[sigmoid, tanh]`:

    ```
    z  = F(x Wz^T + Bz + h Rz^T + Rbz)
    r  = F(x Wr^T + Br + h Rr^T + Rbr)
    n  = G(x Wn^T + Bn + (r * h) Rn^T + Rbn), or if `linear_before_reset`
         G(x Wn^T + Bn + r * (h Rn^T + Rbn))
    h' = (1 - z) * n + z * h
    ```

    ```mlir
    %h1 = lstm.gru_cell %x weights(%w, %r) hidden(%h) linear_before_reset
        : (tensor<1x3xf32>, tensor<24x3xf32>, tensor<24x8xf32>, tensor<1x8xf32>)
        -> tensor<1x8xf32>
    ```
  }];
}

def Lstm_GruSequenceOp
    : Lstm_Op<"gru_sequence", Lstm_GruLayer, /*isSequence=*/1> {
  let summary = "A GRU over time";
  let description = [{
    Applies `lstm.gru_cell` to each step of the input. Returns the state of
    every step, and the last state.

    ```mlir
    %y, %h = lstm.gru_sequence %x weights(%w, %r)
        : (tensor<?x1x3xf32>, tensor<24x3xf32>, tensor<24x8xf32>)
        -> (tensor<?x1x8xf32>, tensor<1x8xf32>)
    ```
  }];
}

def Lstm_RnnCellOp : Lstm_Op<"rnn_cell", Lstm_RnnLayer, /*isSequence=*/0> {
  let summary = "One step of a plain recurrent layer";
  let description = [{
    Computes `h' = F(x W^T + B + h R^T + Rb)`, with activations `[F]` that
    default to `[tanh]`.

    ```mlir
    %h1 = lstm.rnn_cell %x weights(%w, %r) hidden(%h) activations [relu]
        : (tensor<1x3xf32>, tensor<8x3xf32>, tensor<8x8xf32>, tensor<1x8xf32>)
        -> tensor<1x8xf32>
    ```
  }];
}

def Lstm_RnnSequenceOp
    : Lstm_Op<"rnn_sequence", Lstm_RnnLayer, /*isSequence=*/1> {
  let summary = "A plain recurrent layer over time";
  let description = [{
    Applies `lstm.rnn_cell` to each step of the input. Returns the state of
    every step, and the last state.

    ```mlir
    %y, %h = lstm.rnn_sequence %x weights(%w, %r) bias(%b)
        : (tensor<?x1x3xf32>, tensor<8x3xf32>, tensor<8x8xf32>, tensor<8xf32>)
        -> (tensor<?x1x8xf32>, tensor<1x8xf32>)
    ```
  }];
}

#endif // MX_DIALECT_LSTM_LSTMOPS_TD
