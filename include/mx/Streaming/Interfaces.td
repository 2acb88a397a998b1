//===- Interfaces.td - The rule that streams an op ---------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_STREAMING_INTERFACES_TD
#define MX_STREAMING_INTERFACES_TD

include "mlir/IR/OpBase.td"

def StreamableOpInterface : OpInterface<"StreamableOp"> {
  let cppNamespace = "::mlir::mx";
  let description = [{
    How an op on whole sequences works on a chunk of them. An op that has no
    rule is lowered to linalg first, and streams if the result does.

    The sizes of the op's results must follow from its operands: it is in
    destination-passing style, reifies its shapes, or keeps its operands' shape.
  }];
  let methods = [
    InterfaceMethod<[{
        Builds the op's work on one chunk, and defines each result. It is called
        only for an op that has an operand or a result with a time axis.
      }], "LogicalResult", "stream", (ins "Streamer &":$streamer)>
  ];
}

#endif // MX_STREAMING_INTERFACES_TD
