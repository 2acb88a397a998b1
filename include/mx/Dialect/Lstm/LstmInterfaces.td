//===- LstmInterfaces.td - What the recurrent ops share ----*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_LSTM_LSTMINTERFACES_TD
#define MX_DIALECT_LSTM_LSTMINTERFACES_TD

include "mlir/IR/OpBase.td"

/// An accessor that every op defines.
class Lstm_Getter<string description, string type, string name>
    : InterfaceMethod<description, type, name>;

/// An accessor for something that only some ops have.
class Lstm_OptionalGetter<string description, string type, string name>
    : InterfaceMethod<description, type, name, (ins), "", "return {};">;

def Lstm_RecurrentOpInterface : OpInterface<"RecurrentOp"> {
  let cppNamespace = "::mlir::mx::lstm";
  let description = [{
    A sequence op or a cell op. An operand that is omitted is null.
  }];
  let methods = [
    Lstm_Getter<"The input.", "Value", "getInput">,
    Lstm_Getter<"The weights of the input.", "Value", "getInputWeights">,
    Lstm_Getter<"The weights of the state.", "Value", "getRecurrentWeights">,
    Lstm_Getter<"The bias of the input.", "Value", "getBias">,
    Lstm_Getter<"The bias of the state.", "Value", "getRecurrentBias">,
    Lstm_Getter<"The first hidden state.", "Value", "getHidden">,
    Lstm_OptionalGetter<"The first cell state.", "Value", "getCell">,
    Lstm_OptionalGetter<"The peepholes.", "Value", "getPeepholes">,
    Lstm_OptionalGetter<"The steps of each row.", "Value", "getLengths">,
    Lstm_OptionalGetter<"Whether time runs backwards.", "bool", "getReverse">,
    Lstm_OptionalGetter<"Whether f is 1 - i.", "bool", "getCoupled">,
    Lstm_OptionalGetter<"Whether r scales the product, not the state.", "bool",
                        "getLinearBeforeReset">,
    Lstm_Getter<"The bound on inputs of activations.", "FloatAttr",
                "getClipAttr">,
    Lstm_Getter<"The activations, unless they are the defaults.",
                "ActivationsAttr", "getActivationsAttr">,
    Lstm_Getter<"The kind of layer.", "const Layer &", "getLayer">
  ];
  let extraClassDeclaration = [{
    /// Whether the op runs over time.
    bool isSequence();

    /// Returns an activation, which may be the default one.
    ActivationAttr getActivation(unsigned index);

    /// Returns the operands that are present, with what their sizes mean.
    SmallVector<ShapedOperand> getShapedOperands();
  }];
  let verify = "return detail::verifyRecurrentOp($_op);";
}

#endif // MX_DIALECT_LSTM_LSTMINTERFACES_TD
