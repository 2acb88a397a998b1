// RUN: mx-compile %s --emit=imported | FileCheck %s --check-prefix=IMPORTED
// RUN: mx-compile %s --emit=lowered | FileCheck %s --check-prefix=LOWERED
// RUN: mx-compile %s --emit=host | FileCheck %s --check-prefix=HOST
// RUN: mx-compile %s --emit=llvm | FileCheck %s --check-prefix=LLVM
// RUN: mx-compile %s --emit=asm --name=cell | FileCheck %s --check-prefix=ASM

// IMPORTED: lstm.rnn_cell
// LOWERED-NOT: lstm.
// LOWERED: linalg.
// HOST: llvm.func @mxrt_main
// LLVM: define ptr @stages_model()
// ASM: cell_model:

// MLIR's own flags work.
// RUN: mx-compile %s -o %t.so --mlir-print-ir-after-all --mlir-timing 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DEBUG
// DEBUG: IR Dump After ConvertLstmToLinalg
// DEBUG: Execution time report
// DEBUG: Link

// RUN: echo 'Pattern { let t = op<math.tanh>(x: Value); replace t with op<math.sin>(x, x); }' > %t.pdll
// RUN: not mx-compile %s -o %t.so --patterns %t.pdll --mlir-pass-pipeline-crash-reproducer=%t.mlir
// RUN: FileCheck %s --check-prefix=REPRODUCER < %t.mlir
// REPRODUCER: pipeline: "{{.*}}convert-lstm-to-linalg

func.func @main(%x: tensor<1x3xf32>, %w: tensor<4x3xf32>, %r: tensor<4x4xf32>)
    -> tensor<1x4xf32> {
  %h = lstm.rnn_cell %x weights(%w, %r)
      : (tensor<1x3xf32>, tensor<4x3xf32>, tensor<4x4xf32>) -> tensor<1x4xf32>
  return %h : tensor<1x4xf32>
}
