//===- HalideOps.td - The halide dialect -------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HALIDE_HALIDEOPS_TD
#define MX_DIALECT_HALIDE_HALIDEOPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Halide_Dialect : Dialect {
  let name = "halide";
  let cppNamespace = "::mlir::mx::halide";
  let summary = "Halide pipelines: an algorithm and its schedules";
  let description = [{
    The ops mirror Halide's front end. An SSA value is an `Expr`, built with the
    ops of `arith` and `math`, and a directive names its loops as Halide does.

    Every func of a kernel is defined over all of the kernel's vars, and is read
    only at the point that is being computed. Stencils between funcs are left
    out on purpose: a value that is read anywhere else lives in the workspace,
    so Halide never allocates. `parallel` is left out too, because Halide's
    threads sleep between loops; see `halide.distribute`.

    An `index` has 32 bits inside a kernel.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Halide_StageType : TypeDef<Halide_Dialect, "Stage"> {
  let mnemonic = "stage";
  let summary = "the pure definition of a func, or one of its updates";
}

def Halide_Tail : I32EnumAttr<"Tail", "what a split does with a remainder", [
    I32EnumAttrCase<"RoundUp", 0>, I32EnumAttrCase<"GuardWithIf", 1>,
    I32EnumAttrCase<"Predicate", 2>, I32EnumAttrCase<"ShiftInwards", 3>]> {
  let cppNamespace = Halide_Dialect.cppNamespace;
}

def Halide_Scalar : AnyTypeOf<[AnySignlessIntegerOrIndex, AnyFloat]>;
def Halide_Count : ConfinedAttr<I64Attr, [IntPositive]>;

// Names reach generated C++ as they are.
def Halide_Name : ConfinedAttr<StrAttr, [AttrConstraint<
    CPred<"::mlir::mx::halide::isIdentifier($_self)">, "that is an identifier">]>;

class Halide_Op<string mnemonic, list<Trait> traits = []>
    : Op<Halide_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

def Halide_KernelOp : Halide_Op<"kernel",
    [IsolatedFromAbove, NoTerminator, SingleBlock, Symbol]> {
  let summary = "One Halide pipeline";
  let description = [{
    The arguments are scalars and dense row-major buffers. The buffers that are
    stored to come last. Only a kernel with a schedule can be compiled.

    ```mlir
    halide.kernel @negate(%in: memref<64xf32>, %out: memref<64xf32>) {
      %x = halide.var "x" [64]
      %0 = halide.load %in[%x] : memref<64xf32>
      %1 = arith.negf %0 : f32
      %f = halide.func "negated" = %1 : f32
      halide.store %f, %out[%x] : memref<64xf32>
      halide.schedule {
        halide.split %f "x" into "xo", "xi" by 16 RoundUp
        halide.vectorize %f "xi"
      }
    }
    ```

    The unit attribute `mx.small_pairs` promises that in each dot product of
    bytes, every two neighbouring terms have a sum that fits in 16 bits.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `` custom<KernelBody>($region) attr-dict";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The vars, outermost first.
    SmallVector<VarOp, 4> getVars();
    /// One store for each element of the output, in order.
    SmallVector<StoreOp, 4> getStores();
    FuncOp getOutput();
    /// Null if the kernel runs in one piece.
    DistributeOp getDistribution();
    /// The vars that the distribution cuts, or null.
    VarOp getRows();
    VarOp getPanels();
    /// The name of the host's function that cuts a call into pieces.
    std::string getLauncherName() { return getLauncherName(getSymName()); }
    static std::string getLauncherName(StringRef kernel) {
      return (kernel + ".launch").str();
    }

    /// The greatest height of its schedules.
    int64_t getTallest();
    /// The name of the function that a schedule is compiled to.
    std::string getFunctionName(ScheduleOp schedule);
  }];
}

def Halide_CallOp : Halide_Op<"call",
    [AttrSizedOperandSegments, DestinationStyleOpInterface,
     DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
     DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    Runs the kernel at every point of its vars, on tensors or on buffers.
    `extents` has one value for each dynamic var. Elements of `outs` that the
    kernel does not store keep their values, and no output may share memory with
    an input.

    `flops` decides how many threads are worth waking. When `backwards` is true,
    panels are visited from the last to the first, so a loop that alternates it
    starts each step with the weights that are still in cache.

    ```mlir
    %1 = halide.call @negate ins(%0 : tensor<64xf32>)
           outs(%empty : tensor<64xf32>) flops %c64 -> tensor<64xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$inputs,
                       Variadic<AnyShaped>:$outputs, Variadic<Index>:$extents,
                       Index:$flops, Optional<I1>:$backwards);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)` (`extents` `(` $extents^ `)`)?
    `flops` $flops (`backwards` $backwards^)? attr-dict (`->` type($results)^)?
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    /// The values of the kernel's arguments.
    OperandRange getKernelOperands() {
      return getOperands().take_front(getInputs().size() + getOutputs().size());
    }
  }];
}

//===----------------------------------------------------------------------===//
// The algorithm
//===----------------------------------------------------------------------===//

class Halide_AlgorithmOp<string mnemonic, list<Trait> traits = []>
    : Halide_Op<mnemonic, !listconcat([HasParent<"KernelOp">], traits)>;

class Halide_NamedOp<string mnemonic>
    : Halide_AlgorithmOp<mnemonic, [OpAsmOpInterface]> {
  code naming = [{
    void getAsmResultNames(OpAsmSetValueNameFn setName) {
      setName(getResult(), getName());
    }
  }];
  let extraClassDeclaration = naming;
}

def Halide_VarOp : Halide_NamedOp<"var"> {
  let summary = "A dimension of the kernel";
  let description = [{
    Counts from 0 to its extent. Without one, the call gives the extent, and
    keeps what `at_most` and `multiple_of` promise of it.
  }];
  let arguments = (ins Halide_Name:$name, OptionalAttr<Halide_Count>:$extent,
                       OptionalAttr<Halide_Count>:$at_most,
                       OptionalAttr<Halide_Count>:$multiple_of);
  let builders = [
    OpBuilder<(ins "Type":$type, "StringRef":$name, "IntegerAttr":$extent), [{
      build($_builder, $_state, type, name, extent, nullptr, nullptr);
    }]>
  ];
  let results = (outs Index:$result);
  let assemblyFormat = "$name (` ` `[` $extent^ `]`)? attr-dict";
  let extraClassDeclaration = naming # [{
    int64_t getSize() { return getExtent().value_or(ShapedType::kDynamic); }
    /// The place of a dynamic var among the `extents` of a call.
    unsigned getDynamicIndex();
  }];
}

def Halide_RVarOp : Halide_NamedOp<"rvar"> {
  let summary = "A dimension that one update reduces over";
  let arguments = (ins Halide_Name:$name, Index:$extent);
  let results = (outs Index:$result);
  let description = [{
    The rvars of an update stand together, in the update's order.
  }];
  let assemblyFormat = "$name ` ` `[` $extent `]` attr-dict";
  let extraClassDeclaration = naming # [{
    UpdateOp getUpdate();
  }];
  let hasVerifier = 1;
}

class Halide_AccessOp<string mnemonic, list<Trait> traits = []>
    : Halide_AlgorithmOp<mnemonic, traits> {
  dag access = (ins AnyMemRef:$buffer, AffineMapAttr:$map,
                    Variadic<Index>:$indexes);
  code accessFormat =
      "$buffer `` custom<Access>($map, $indexes) attr-dict `:` type($buffer)";
  code accessors = [{
    Access getAccess() { return {getBuffer(), getMap(), getIndexes()}; }
  }];
  let extraClassDeclaration = accessors;
  let hasVerifier = 1;
}

def Halide_LoadOp : Halide_AccessOp<"load",
    [Pure, TypesMatchWith<"the result is an element of the buffer", "buffer",
        "result", "::llvm::cast<MemRefType>($_self).getElementType()">]> {
  let summary = "Reads an input";
  let description = [{
    ```mlir
    %w = halide.load %weights[%x floordiv 16, %k, %x mod 16]
           : memref<4x32x16xf32>
    ```
  }];
  let arguments = access;
  let results = (outs Halide_Scalar:$result);
  let assemblyFormat = accessFormat;
}

def Halide_FuncOp : Halide_NamedOp<"func"> {
  let summary = "The pure definition of a func; several values make a Tuple";
  let arguments = (ins Halide_Name:$name, Variadic<Halide_Scalar>:$values);
  let results = (outs Halide_StageType:$result);
  let assemblyFormat = "$name `=` $values attr-dict `:` type($values)";
}

def Halide_UpdateOp : Halide_AlgorithmOp<"update", [AttrSizedOperandSegments]> {
  let summary = "Redefines a func at each point of some rvars";
  let description = [{
    The rvars are listed outermost first. In the values, a reference to `stage`
    is the running value.

    ```mlir
    %sum = halide.func "sum" = %zero : f32
    %old = halide.ref %sum : f32
    %new = arith.addf %old, %term : f32
    %done = halide.update %sum over(%k) = %new : f32
    ```
  }];
  let arguments = (ins Halide_StageType:$stage, Variadic<Index>:$rvars,
                       Variadic<Halide_Scalar>:$values);
  let results = (outs Halide_StageType:$result);
  let assemblyFormat =
      "$stage `over` `(` $rvars `)` `=` $values attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Halide_RefOp : Halide_AlgorithmOp<"ref", [Pure]> {
  let summary = "The values of a func at the current point";
  let arguments = (ins Halide_StageType:$stage);
  let results = (outs Variadic<Halide_Scalar>:$values);
  let assemblyFormat = "$stage attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Halide_StoreOp : Halide_AccessOp<"store"> {
  let summary = "Binds the next element of the output to a buffer";
  let description = [{
    The indexes are linear in the vars and the kernel's arguments, so the place
    that is written is a strided view, which is what Halide is given.
  }];
  let arguments = !con((ins Halide_StageType:$stage), access);
  let assemblyFormat = "$stage `,` " # accessFormat;
  let extraClassDeclaration = accessors # [{
    /// The strides of the view, for each var of the kernel.
    SmallVector<int64_t> getStrides();
  }];
}

//===----------------------------------------------------------------------===//
// Schedules
//===----------------------------------------------------------------------===//

def Halide_DistributeOp : Halide_AlgorithmOp<"distribute",
                                             [AttrSizedOperandSegments]> {
  let summary = "Says how the host cuts a call into pieces";
  let description = [{
    The host cuts `panels` into ranges of `width`. It cuts `rows` into the
    fewest tiles that the tallest schedule allows, whose heights differ by one
    at most, and runs each tile with the schedule of its height. Rows of a dynamic
    number may instead have just three heights, of which the lowest is 1: then
    the host takes as few single rows as it can. So no schedule
    has a guard on the rows. Threads share out the panels if `share_panels` says
    so, or if the tiles would go round much less evenly, and otherwise the rows.

    ```mlir
    halide.distribute rows %y panels %x by 32 share_panels
    ```
  }];
  let arguments = (ins Optional<Index>:$rows, Optional<Index>:$panels,
                       OptionalAttr<Halide_Count>:$width,
                       UnitAttr:$share_panels);
  let assemblyFormat = [{
    (`rows` $rows^)? (`panels` $panels^ `by` $width)?
    (`share_panels` $share_panels^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Halide_ScheduleOp : Halide_AlgorithmOp<"schedule",
    [NoRegionArguments, NoTerminator, SingleBlock]> {
  let summary = "One way to run the kernel, on tiles of `height` rows";
  let arguments = (ins DefaultValuedAttr<Halide_Count, "1">:$height);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`height` $height^)? $region attr-dict";
  let hasRegionVerifier = 1;
}

class Halide_DirectiveOp<string mnemonic, string text, dag args = (ins),
                         string format = "">
    : Halide_Op<mnemonic, [HasParent<"ScheduleOp">]> {
  let summary = text;
  let arguments = !con((ins Halide_StageType:$stage), args);
  let assemblyFormat = "$stage " # format # " attr-dict";
}

class Halide_LoopDirectiveOp<string mnemonic, string text, dag args = (ins),
                             string format = "">
    : Halide_DirectiveOp<mnemonic, text, !con((ins Halide_Name:$loop), args),
                         "$loop " # format>;

def Halide_SplitOp : Halide_LoopDirectiveOp<"split", "Splits a loop in two",
    (ins Halide_Name:$outer, Halide_Name:$inner, Halide_Count:$factor,
         Halide_Tail:$tail),
    "`into` $outer `,` $inner `by` $factor $tail">;

class Halide_OrderOp<string mnemonic, string text>
    : Halide_DirectiveOp<mnemonic, text,
        (ins TypedArrayAttrBase<Halide_Name, "names">:$loops), "$loops">;

def Halide_ReorderOp : Halide_OrderOp<"reorder",
    "Orders loops, innermost first">;

def Halide_ReorderStorageOp : Halide_OrderOp<"reorder_storage",
    "Orders a func's vars in memory, innermost first">;

def Halide_VectorizeOp : Halide_LoopDirectiveOp<"vectorize",
    "Runs a loop of constant extent as one vector">;

def Halide_UnrollOp : Halide_LoopDirectiveOp<"unroll",
    "Unrolls a loop of constant extent">;

def Halide_NeverPartitionOp : Halide_LoopDirectiveOp<"never_partition",
    "Keeps one copy of a loop's body, with its guards">;

def Halide_AtomicOp : Halide_DirectiveOp<"atomic",
    "Lets an update be vectorised along its rvars">;

def Halide_ComputeAtOp : Halide_LoopDirectiveOp<"compute_at",
    "Computes a func, on the stack, in each iteration of a consumer's loop",
    (ins Halide_StageType:$consumer), "`of` $consumer">;

def Halide_BoundOp : Halide_LoopDirectiveOp<"bound",
    "Fixes the range of a var to [0, extent)",
    (ins Halide_Count:$extent), "`to` $extent">;

def Halide_BoundExtentOp : Halide_LoopDirectiveOp<"bound_extent",
    "Fixes the length of a var's range, wherever it starts",
    (ins Halide_Count:$extent), "`to` $extent">;

def Halide_BoundStorageOp : Halide_LoopDirectiveOp<"bound_storage",
    "Fixes the room that a func has along a var, however much of it is computed",
    (ins Halide_Count:$extent), "`to` $extent">;

def Halide_AlignMinOp : Halide_LoopDirectiveOp<"align_min",
    "Promises that a var of the output starts at a multiple of `factor`",
    (ins Halide_Count:$factor), "`by` $factor"> {
  let extraClassDeclaration = [{
    /// The var's dimension of the output, counted from the innermost, or -1.
    int getDimension();
  }];
  let hasVerifier = 1;
}

def Halide_PrefetchPanelOp : Halide_DirectiveOp<"prefetch_panel",
    "Fetches the next panel of an input while the tiles read this one",
    (ins AnyMemRef:$buffer, Halide_Count:$elements,
         ConfinedAttr<Halide_Count, [IntMaxValue<16>]>:$lines),
    "`,` $buffer `by` $elements `lines` $lines `:` type($buffer)"> {
  let description = [{
    Panel `p` starts at element `p * elements` of the buffer. Each tile fetches
    its share of the panel that the host will run next, at most `lines` cache
    lines in each iteration of a loop that reads the buffer. A lone tile fetches
    ahead in its own panel. This rests on `halide.distribute`, so emitted C++
    leaves it out.

    ```mlir
    halide.prefetch_panel %sums, %w by 32768 lines 1
      : memref<32x512x4x16xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Halide_RFactorOp : Halide_LoopDirectiveOp<"rfactor",
    "Moves an update into a new func, with a partial result per value of a loop",
    (ins Halide_Name:$var), "`as` $var"> {
  let results = (outs Halide_StageType:$pure, Halide_StageType:$update);
  let hasVerifier = 1;
}

#endif // MX_DIALECT_HALIDE_HALIDEOPS_TD
