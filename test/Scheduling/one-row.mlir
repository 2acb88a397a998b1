// RUN: mx-compile %s --target=avx512 --emit=kernels | FileCheck %s
// RUN: sed "s/512/256/g; s/128/64/g" %s > %t.mlir
// RUN: mx-compile %t.mlir --target=avx512 --emit=kernels | FileCheck %s --check-prefix=NEAR

// A row whose weights come from the second cache reads them as one stream.
// CHECK: halide.distribute panels %x by 16
// Nearer weights leave it waiting on its sums, so it keeps more of them.
// NEAR: halide.distribute panels %x by 32
func.func @main(%x: tensor<9x1x1xf32>, %w: tensor<512x1xf32>, %r: tensor<512x128xf32>) -> tensor<1x128xf32> {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<9x1x1xf32>, tensor<512x1xf32>, tensor<512x128xf32>)
      -> (tensor<9x1x128xf32>, tensor<1x128xf32>, tensor<1x128xf32>)
  return %h : tensor<1x128xf32>
}
