//===- DataflowOps.td - Work placed on a device ------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_DATAFLOW_DATAFLOWOPS_TD
#define MX_DIALECT_DATAFLOW_DATAFLOWOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Dataflow_Dialect : Dialect {
  let name = "dataflow";
  let cppNamespace = "::mlir::mx::dataflow";
  let summary = "Work placed on a pipelined accelerator";
  let description = [{
    This dialect records how a function is divided between the host and a
    device. A subgraph is cut into stages, one per chip, and a stage holds
    source operators. Each of the three only names its body: inlining them all
    gives back a function with the same results.

    There are no ops for queues, transfers or streams, on purpose. They follow
    from the values that cross a boundary, and leaving them out keeps a
    partitioned function a pure function of its arguments. For the same reason
    resident state is a pair of values, not a mutable cell.
  }];
  let extraClassDeclaration = [{
    /// Makes `generator` the one that device files know as `name`.
    void addCodeGenerator(StringRef name,
                          std::shared_ptr<const CodeGenerator> generator) {
      generators[name] = std::move(generator);
    }

    /// Returns null if there is no such generator.
    const CodeGenerator *getCodeGenerator(StringRef name) const {
      return generators.lookup(name).get();
    }

  private:
    llvm::StringMap<std::shared_ptr<const CodeGenerator>> generators;

  public:
  }];
}

class Dataflow_Op<string mnemonic, list<Trait> traits = []>
    : Op<Dataflow_Dialect, mnemonic, traits>;

/// An op that runs its body once, with its operands as the body's arguments.
class Dataflow_GroupOp<string mnemonic, list<Trait> traits = []>
    : Dataflow_Op<mnemonic, traits # [
        IsolatedFromAbove, RecursiveMemoryEffects,
        SingleBlockImplicitTerminator<"YieldOp">]> {
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;

  string boundaryFormat = [{
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    (`weights` `(` $weights^ `:` type($weights) `)`)?
    attr-dict-with-keyword (`->` type($results)^)? $region
  }];
}

def Dataflow_OperatorOp : Dataflow_GroupOp<"operator"> {
  let summary = "One operator of the source model";
  let description = [{
    The body is the operator's lowering, and `kind` is what a device file calls
    it. `parameters` are its attributes in the source. The operands are tensors,
    in the order of their first use, and then scalars such as dynamic sizes.

    A pattern that claims several operators gives one `claimed` operator, which
    has the pattern's name as its kind and the others in its body.

    ```mlir
    %y = dataflow.operator "Tanh"(%x) : (tensor<8xf32>) -> tensor<8xf32> {
    ^bb0(%in: tensor<8xf32>):
      %0 = math.tanh %in : tensor<8xf32>
      dataflow.yield %0 : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, StrAttr:$kind,
                       OptionalAttr<DictionaryAttr>:$parameters,
                       UnitAttr:$claimed);
  let assemblyFormat = [{
    (`claimed` $claimed^)? $kind `(` $inputs `)` (`with` $parameters^)? attr-dict
    `:` functional-type($inputs, $results) $region
  }];
}

def Dataflow_SubgraphOp
    : Dataflow_GroupOp<"subgraph", [AttrSizedOperandSegments]> {
  let summary = "A connected part of the model that runs on a device";
  let description = [{
    The body holds only stages. `inputs` cross the link for every frame, and
    `weights` once. No value is passed twice.

    ```mlir
    %y = dataflow.subgraph "mx3" ins(%x : tensor<8xf32>) -> tensor<8xf32> {
    ^bb0(%in: tensor<8xf32>):
      %0 = dataflow.stage chip 0 ins(%in : tensor<8xf32>) -> tensor<8xf32> {...}
      dataflow.yield %0 : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyType>:$weights,
                       StrAttr:$device);
  let assemblyFormat = "$device" # boundaryFormat;
}

def Dataflow_StageOp : Dataflow_GroupOp<"stage", [
    AttrSizedOperandSegments, HasParent<"SubgraphOp">]> {
  let summary = "The part of a subgraph that runs on one chip";
  let description = [{
    The body holds only operators. A stage is what a code generator compiles.
    While it works on one frame, the stages before it work on later ones.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyType>:$weights,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$chip);
  let assemblyFormat = "`chip` $chip" # boundaryFormat;
}

def Dataflow_YieldOp : Dataflow_Op<"yield", [
    Pure, ReturnLike, Terminator,
    ParentOneOf<["OperatorOp", "StageOp", "SubgraphOp"]>]> {
  let summary = "Gives the results of an operator, a stage or a subgraph";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Dataflow_Layouts : TypedArrayAttrBase<
    Attr<CPred<"::llvm::isa<::mlir::StridedLayoutAttr>($_self)">>,
    "strided layouts">;

def Dataflow_UnpackOp : Dataflow_Op<"unpack", [Pure]> {
  let summary = "Divides a state into the pieces that layers read";
  let description = [{
    Each piece is a window on the row-major elements of `state`, with the
    offset and strides of its layout. Together the pieces hold every element
    once. Without layouts, the only piece is the whole state, and its shape may
    be dynamic.

    ```mlir
    %h, %c = dataflow.unpack %state [strided<[2]>, strided<[2], offset: 1>]
        : tensor<8x2xf32> -> tensor<8xf32>, tensor<8xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$state,
                       OptionalAttr<Dataflow_Layouts>:$layouts);
  let results = (outs Variadic<AnyRankedTensor>:$pieces);
  let assemblyFormat = [{
    $state ($layouts^)? attr-dict `:` type($state) `->` type($pieces)
  }];
  let hasVerifier = 1;
}

def Dataflow_PackOp : Dataflow_Op<"pack", [Pure]> {
  let summary = "Joins the pieces that layers wrote into the next state";
  let description = [{
    The inverse of the `dataflow.unpack` of `previous`, whose layouts it uses.
    The result is the next frame's `previous`. A stream therefore needs neither
    op: each piece goes straight from where it is written to where it is read.

    ```mlir
    %next = dataflow.pack %h1, %c1 after %state
        : (tensor<8xf32>, tensor<8xf32>, tensor<8x2xf32>) -> tensor<8x2xf32>
    ```
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$pieces,
                       AnyRankedTensor:$previous);
  let results = (outs AnyRankedTensor:$state);
  let assemblyFormat = [{
    $pieces `after` $previous attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// Returns the op that divides `previous`, or null.
    UnpackOp getUnpack();
  }];
  let hasVerifier = 1;
}

#endif // MX_DIALECT_DATAFLOW_DATAFLOWOPS_TD
