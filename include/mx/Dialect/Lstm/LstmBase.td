//===- LstmBase.td - The lstm dialect and its attributes ---*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_LSTM_LSTMBASE_TD
#define MX_DIALECT_LSTM_LSTMBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Lstm_Dialect : Dialect {
  let name = "lstm";
  let cppNamespace = "::mlir::mx::lstm";
  let summary = "Recurrent layers on tensors";
  let description = [{
    The `lstm` dialect holds LSTM, GRU and plain recurrent layers. Each comes as
    a *sequence* op, which runs over time, and a *cell* op, which takes one
    step. An op is one direction of one layer, and time is its first dimension.

    With `T` steps, `N` rows, `I` inputs, `H` hidden units and `G` gates, the
    operands have these shapes. Any size may be dynamic, and sizes that differ
    at run time are an error.

    | Operand           | Shape                           | If omitted |
    |-------------------|---------------------------------|------------|
    | input             | `T x N x I`; `N x I` for a cell |            |
    | `weights(%w, %r)` | `G*H x I` and `G*H x H`         |            |
    | `bias`            | `G*H`                           | zero       |
    | `recurrent_bias`  | `G*H`                           | zero       |
    | `hidden`, `cell`  | `N x H`                         | zero       |
    | `peepholes`       | `3*H`                           | none       |
    | `lengths`         | `N`, each from 0 to `T`         | `T`        |

    `clip(c)` bounds the input of every activation to `[-c, c]`. NaN passes
    through it and through every activation.

    A row takes only the steps before its length, so that a `reverse` op starts
    at each row's own last step. Its output at the other steps is zero. A row of
    length 0 ends with zero state, unless `T` is 0: an op that takes no steps
    returns the state that it was given.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Adds patterns that lower ops to linalg, and marks those ops illegal.
    using Lowering =
        std::function<void(ConversionTarget &, RewritePatternSet &)>;

    void addLowering(Lowering lowering) {
      lowerings.push_back(std::move(lowering));
    }
    ArrayRef<Lowering> getLowerings() const { return lowerings; }

  private:
    std::vector<Lowering> lowerings;
  }];
}

def Lstm_ActivationKind : I32Enum<"ActivationKind", "activation function", [
  I32EnumCase<"Relu", 0, "relu">,
  I32EnumCase<"Tanh", 1, "tanh">,
  I32EnumCase<"Sigmoid", 2, "sigmoid">,
  I32EnumCase<"Affine", 3, "affine">,
  I32EnumCase<"LeakyRelu", 4, "leaky_relu">,
  I32EnumCase<"ThresholdedRelu", 5, "thresholded_relu">,
  I32EnumCase<"ScaledTanh", 6, "scaled_tanh">,
  I32EnumCase<"HardSigmoid", 7, "hard_sigmoid">,
  I32EnumCase<"Elu", 8, "elu">,
  I32EnumCase<"Softsign", 9, "softsign">,
  I32EnumCase<"Softplus", 10, "softplus">
]> {
  let cppNamespace = Lstm_Dialect.cppNamespace;
}

def Lstm_ActivationAttr : AttrDef<Lstm_Dialect, "Activation"> {
  let mnemonic = "activation";
  let summary = "An activation function with its parameters";
  let description = [{
    | Syntax                | Value at `x`                          |
    |-----------------------|---------------------------------------|
    | `relu`                | `max(x, 0)`                           |
    | `tanh`                | `tanh(x)`                             |
    | `sigmoid`             | `1 / (1 + exp(-x))`                   |
    | `affine(a, b)`        | `a x + b`                             |
    | `leaky_relu(a)`       | `a x` if `x < 0`, else `x`            |
    | `thresholded_relu(a)` | 0 if `x < a`, else `x`                |
    | `scaled_tanh(a, b)`   | `a tanh(b x)`                         |
    | `hard_sigmoid(a, b)`  | `min(max(a x + b, 0), 1)`             |
    | `elu(a)`              | `a (exp(x) - 1)` if `x < 0`, else `x` |
    | `softsign`            | `x / (1 + abs(x))`                    |
    | `softplus`            | `log(1 + exp(x))`                     |
  }];
  let parameters = (ins EnumParameter<Lstm_ActivationKind>:$kind,
                        "DenseF64ArrayAttr":$parameters);
  let builders = [
    AttrBuilder<(ins "ActivationKind":$kind,
                     CArg<"ArrayRef<double>", "{}">:$parameters), [{
      return $_get($_ctxt, kind, DenseF64ArrayAttr::get($_ctxt, parameters));
    }]>
  ];
  let skipDefaultBuilders = 1;
  let assemblyFormat = "`` $kind `` custom<Parameters>($parameters)";
}

def Lstm_ActivationsAttr
    : ArrayOfAttr<Lstm_Dialect, "Activations", "activations",
                  "ActivationAttr"> {
  let summary = "The activation functions of a layer";
}

#endif // MX_DIALECT_LSTM_LSTMBASE_TD
