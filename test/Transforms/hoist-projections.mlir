// RUN: mx-opt %s --normalize-tensors --hoist-projections="target=avx512 chunk-rows=40" --canonicalize | FileCheck %s

// 100 steps become three even chunks, and a step reads its row of the product.
// CHECK-LABEL: func @low_batch(
// CHECK: scf.for %[[FIRST:.+]] = %c0 to %c100 step %c34
// CHECK: "reduction"
// CHECK: %{{.+}} = arith.addf
// CHECK: } -> tensor<34x128xf32>
// CHECK: scf.for %{{.+}} = %[[FIRST]] to
// CHECK-NOT: "reduction"
// CHECK: return
func.func @low_batch(%x: tensor<100x1x64xf32>, %w: tensor<64x128xf32>, %h0: tensor<1x128xf32>) -> tensor<1x128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %h = scf.for %t = %c0 to %c100 step %c1 iter_args(%old = %h0) -> tensor<1x128xf32> {
    %step = tensor.extract_slice %x[%t, 0, 0] [1, 1, 64] [1, 1, 1] : tensor<100x1x64xf32> to tensor<1x64xf32>
    %new = linalg.matmul ins(%step, %w : tensor<1x64xf32>, tensor<64x128xf32>) outs(%old : tensor<1x128xf32>) -> tensor<1x128xf32>
    scf.yield %new : tensor<1x128xf32>
  }
  return %h : tensor<1x128xf32>
}

// CHECK-LABEL: func @tall_batch(
// CHECK: scf.for {{.*}} step %c1 iter_args
// CHECK: "reduction"
func.func @tall_batch(%x: tensor<100x8x64xf32>, %w: tensor<64x128xf32>, %h0: tensor<8x128xf32>) -> tensor<8x128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %h = scf.for %t = %c0 to %c100 step %c1 iter_args(%old = %h0) -> tensor<8x128xf32> {
    %step = tensor.extract_slice %x[%t, 0, 0] [1, 8, 64] [1, 1, 1] : tensor<100x8x64xf32> to tensor<8x64xf32>
    %new = linalg.matmul ins(%step, %w : tensor<8x64xf32>, tensor<64x128xf32>) outs(%old : tensor<8x128xf32>) -> tensor<8x128xf32>
    scf.yield %new : tensor<8x128xf32>
  }
  return %h : tensor<8x128xf32>
}
