//===- HostOps.td - The host dialect -----------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef MX_DIALECT_HOST_HOSTOPS_TD
#define MX_DIALECT_HOST_HOSTOPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Host_Dialect : Dialect {
  let name = "host";
  let cppNamespace = "::mlir::mx::host";
  let summary = "The memory of a compiled model, as its host code sees it";
  let description = [{
    In host code every tensor is dense and row-major, so it is an address and
    its sizes. Loops and branches pass those along as scalars, and `host.view`
    makes a memref of them for the op that computes.

    There is no op that frees memory. `--plan-memory` derives each buffer's
    lifetime from its uses, and places it in the context's workspace.

    An op that gets memory from the runtime ends the call with an error if there
    is none.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultTypePrinterParser = 1;
}

def Host_Address : TypeDef<Host_Dialect, "Address"> {
  let mnemonic = "address";
  let summary = "the address of a byte";
}

class Host_Op<string mnemonic, list<Trait> traits = []>
    : Op<Host_Dialect, mnemonic, traits>;

def Host_Position : ConfinedAttr<I64Attr, [IntNonNegative]>;

//===----------------------------------------------------------------------===//
// The model's inputs, weights and outputs
//===----------------------------------------------------------------------===//

def Host_InputOp : Host_Op<"input", [Pure]> {
  let summary = "The read-only elements of one of the model's inputs";
  let arguments = (ins Host_Position:$index);
  let results = (outs Host_Address:$result);
  let assemblyFormat = "$index attr-dict";
}

def Host_InputDimOp : Host_Op<"input_dim", [Pure]> {
  let summary = "A size of one of the model's inputs";
  let arguments = (ins Host_Position:$index, Host_Position:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$index `,` $dim attr-dict";
}

def Host_ConstantOp : Host_Op<"constant", [Pure]> {
  let summary = "Read-only elements in the library, aligned to 64 bytes";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Host_Address:$result);
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
}

def Host_OutputOp : Host_Op<"output"> {
  let summary = "Asks the caller for the buffer of one of the model's outputs";
  let description = [{
    Each call of the model runs exactly one of these for each output.

    ```mlir
    %y = host.output 0[%steps, %c128]
    ```
  }];
  let arguments = (ins Host_Position:$index, Variadic<Index>:$sizes);
  let results = (outs Host_Address:$result);
  let assemblyFormat = "$index `` `[` $sizes `]` attr-dict";
}

//===----------------------------------------------------------------------===//
// The workspace
//===----------------------------------------------------------------------===//

def Host_SizeOp : Host_Op<"size", [Pure]> {
  let summary = "Multiplies sizes into a number of bytes";
  let description = [{
    The result is -1, which no buffer can be had for, if a size is negative or
    the product overflows.

    ```mlir
    %bytes = host.size 512[%steps, %batch]
    ```
  }];
  let arguments = (ins I64Attr:$factor, Variadic<Index>:$sizes);
  let results = (outs Index:$result);
  let assemblyFormat = "$factor `` `[` $sizes `]` attr-dict";
  let hasFolder = 1;
}

def Host_AllocOp : Host_Op<"alloc"> {
  let summary = "A buffer that has no place in the workspace yet";
  let description = [{
    The buffer is aligned to 64 bytes. It lasts until its last use, or until
    this op runs again.

    A loop that carries the buffer into its next iteration names the argument
    that it arrives in. That earlier buffer then survives as well.

    ```mlir
    scf.for %t = %c0 to %steps step %c1 iter_args(%h = %h0) -> !host.address {
      %next = host.alloc %bytes apart %h
      ...
      scf.yield %next : !host.address
    }
    ```
  }];
  let arguments = (ins Index:$bytes, Optional<Host_Address>:$apart);
  let results = (outs Res<Host_Address, "", [MemAlloc]>:$result);
  let assemblyFormat = "$bytes (`apart` $apart^)? attr-dict";
  let hasVerifier = 1;
}

def Host_ReserveOp : Host_Op<"reserve"> {
  let summary = "A slot of the workspace, grown to a size if need be";
  let description = [{
    A slot never shrinks. When it grows, it moves and loses its contents.
  }];
  let arguments = (ins Index:$slot, Index:$bytes);
  let results = (outs Host_Address:$result);
  let assemblyFormat = "$slot `,` $bytes attr-dict";
}

//===----------------------------------------------------------------------===//
// Addresses
//===----------------------------------------------------------------------===//

def Host_OffsetOp : Host_Op<"offset", [Pure]> {
  let summary = "Adds bytes to an address";
  let arguments = (ins Host_Address:$base, Index:$bytes);
  let results = (outs Host_Address:$result);
  let assemblyFormat = "$base `,` $bytes attr-dict";
  let hasFolder = 1;
}

def Host_SameOp : Host_Op<"same", [Pure]> {
  let summary = "Whether two addresses are equal";
  let arguments = (ins Host_Address:$lhs, Host_Address:$rhs);
  let results = (outs I1:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
}

def Host_ViewOp : Host_Op<"view", [Pure]> {
  let summary = "The dense row-major memref at an address";
  let description = [{
    ```mlir
    %h = host.view %address[%batch] : memref<?x128xf32>
    ```
  }];
  let arguments = (ins Host_Address:$address, Variadic<Index>:$dynamicSizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat =
      "$address `[` $dynamicSizes `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Host_CopyOp : Host_Op<"copy"> {
  let summary = "Copies bytes between ranges that do not overlap";
  let arguments = (ins Index:$bytes, Arg<Host_Address, "", [MemRead]>:$source,
                       Arg<Host_Address, "", [MemWrite]>:$target);
  let assemblyFormat = "$bytes `from` $source `to` $target attr-dict";
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

// These are not `RegionBranchOpInterface`: to `--plan-memory`, all that they
// hold happens at one moment.
class Host_ThreadsOp<string mnemonic>
    : Host_Op<mnemonic, [NoRegionArguments, RecursiveMemoryEffects,
                         SingleBlockImplicitTerminator<"YieldOp">]> {
  let results = (outs Variadic<AnyType>:$results);
  let hasRegionVerifier = 1;
}

def Host_ForkOp : Host_ThreadsOp<"fork"> {
  let summary = "Runs two regions, on a thread each if that pays";
  let description = [{
    Neither region may write what the other reads or writes. The results are
    what the first yields and then what the second does.

    `limit` is the number of threads that all the work would keep busy, and
    `rival` the number that could share each kernel instead. The runtime weighs
    them against the threads that it has.

    ```mlir
    %h:2 = host.fork limit %c2 rival %c1 -> !host.address, !host.address {
      ...
      host.yield %forward : !host.address
    } and {
      ...
      host.yield %backward : !host.address
    }
    ```
  }];
  let arguments = (ins Index:$limit, Index:$rival);
  let regions = (region SizedRegion<1>:$first, SizedRegion<1>:$second);
  let assemblyFormat = [{
    `limit` $limit `rival` $rival (`->` type($results)^)? $first `and` $second
    attr-dict
  }];
}

def Host_SpreadOp : Host_ThreadsOp<"spread"> {
  let summary = "Runs a region on several threads, each with rows of its own";
  let description = [{
    Every thread runs the whole region, and each `halide.call` in it only on
    that thread's share of the `tiles` tiles of rows. Nothing synchronises them,
    so no row may depend on another, and every buffer's size must come from
    outside. `limit` and `rival` are those of `host.fork`.

    ```mlir
    %h = host.spread %tiles limit %c8 rival %c1 -> !host.address {
      %last = scf.for ...
      host.yield %last : !host.address
    }
    ```
  }];
  let arguments = (ins Index:$tiles, Index:$limit, Index:$rival);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $tiles `limit` $limit `rival` $rival (`->` type($results)^)? $region
    attr-dict
  }];
}

def Host_YieldOp : Host_Op<"yield",
    [Pure, Terminator, ParentOneOf<["ForkOp", "SpreadOp"]>]> {
  let summary = "Ends a region of `host.fork` or `host.spread`";
  let arguments = (ins
      Variadic<AnyTypeOf<[Host_Address, AnySignlessIntegerOrIndex,
                          AnyFloat]>>:$values);
  let builders = [OpBuilder<(ins), [{ /* Yields nothing. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

//===----------------------------------------------------------------------===//
// Profiling
//===----------------------------------------------------------------------===//

def Host_StartTimerOp : Host_Op<"start_timer"> {
  let summary = "Notes the time at which a kernel begins";
  let assemblyFormat = "attr-dict";
}

def Host_StopTimerOp : Host_Op<"stop_timer"> {
  let summary = "Adds the time since `host.start_timer` to a row of the profile";
  let description = [{
    ```mlir
    host.stop_timer 3 "encoder/lstm" flops %flops
    ```
  }];
  let arguments = (ins Host_Position:$row, StrAttr:$label, Index:$flops);
  let assemblyFormat = "$row $label `flops` $flops attr-dict";
}

#endif // MX_DIALECT_HOST_HOSTOPS_TD
