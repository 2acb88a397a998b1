// RUN: mx-opt %s --convert-lstm-to-linalg --optimize-tensors=target=avx512 --convert-linalg-to-halide=target=avx512 -o %t.mlir
// RUN: mx-translate --emit-halide %t.mlir | FileCheck %s
// RUN: not mx-translate --emit-halide %s 2>&1 | FileCheck %s --check-prefix=NONE

// CHECK: struct reduce{{[0-9]+}} {
// CHECK: // The algorithm.
// CHECK: sums(x, y) = Tuple(0.0f, 0.0f, 0.0f, 0.0f);
// CHECK: tanh32(
// CHECK: // The schedule.
// CHECK: .compute_at(output, yo)
// NONE: there are no kernels to print

func.func @main(%x: tensor<9x5x3xf32>, %w: tensor<128x3xf32>, %r: tensor<128x32xf32>) -> tensor<9x5x32xf32> {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<9x5x3xf32>, tensor<128x3xf32>, tensor<128x32xf32>)
      -> (tensor<9x5x32xf32>, tensor<5x32xf32>, tensor<5x32xf32>)
  return %y : tensor<9x5x32xf32>
}
