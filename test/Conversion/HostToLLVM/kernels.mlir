// RUN: mx-compile %s --emit=host --target=avx2 | FileCheck %s

// A launcher stays a function. A small kernel is called directly, and one whose
// size is unknown is checked and offered to the threads.
// CHECK: llvm.func internal @map0.launch({{.*}}no_inline
// CHECK-LABEL: llvm.func @mxrt_main
// CHECK: llvm.call @map0.launch(
// CHECK: llvm.mlir.constant(2147483647
// CHECK: llvm.mlir.addressof @map1.launch
// CHECK: llvm.call @mxrt_parallel(
func.func @main(%x: tensor<8xf32>, %y: tensor<?x8xf32>) -> (tensor<8xf32>, tensor<?x8xf32>) {
  %0 = linalg.exp ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  %1 = linalg.exp ins(%y : tensor<?x8xf32>) outs(%y : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %0, %1 : tensor<8xf32>, tensor<?x8xf32>
}
