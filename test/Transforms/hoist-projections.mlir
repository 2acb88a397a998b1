// RUN: mx-opt %s --normalize-tensors --hoist-projections="target=avx512 chunk-rows=40" --canonicalize | FileCheck %s

// The last chunk is shorter. The product is rounded up to tiles of 6 rows. A step
// reads its row of the product.
// CHECK-LABEL: func @low_batch(
// CHECK: scf.for %[[FIRST:.+]] = %c0 to %c100 step %c40
// CHECK: %[[LEFT:.+]] = arith.subi %c100, %[[FIRST]]
// CHECK: %[[STEPS:.+]] = arith.minsi %[[LEFT]], %c40
// CHECK: %[[TILES:.+]] = arith.ceildivui %[[STEPS]], %c6
// CHECK: arith.muli %[[TILES]], %c6
// CHECK: "reduction"
// CHECK: } -> tensor<?x128xf32>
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

// Each call takes the loop that suits its sizes.
// CHECK-LABEL: func @dynamic(
// CHECK-DAG: %[[LOW:.+]] = arith.cmpi slt, %arg4, %c4
// CHECK-DAG: %[[LONG:.+]] = arith.cmpi sge, %arg3, %c3
// CHECK: %[[HOISTS:.+]] = arith.andi %[[LOW]], %[[LONG]]
// CHECK: scf.if %[[HOISTS]]
// CHECK: scf.for
// CHECK: "reduction"
// CHECK: scf.for
// CHECK: } else {
// CHECK-NEXT: scf.for {{.*}} step %c1 iter_args
// CHECK: "reduction"
func.func @dynamic(%x: tensor<?x?x64xf32>, %w: tensor<64x128xf32>, %h0: tensor<?x128xf32>, %steps: index, %rows: index) -> tensor<?x128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %h = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %h0) -> tensor<?x128xf32> {
    %step = tensor.extract_slice %x[%t, 0, 0] [1, %rows, 64] [1, 1, 1] : tensor<?x?x64xf32> to tensor<?x64xf32>
    %new = linalg.matmul ins(%step, %w : tensor<?x64xf32>, tensor<64x128xf32>) outs(%old : tensor<?x128xf32>) -> tensor<?x128xf32>
    scf.yield %new : tensor<?x128xf32>
  }
  return %h : tensor<?x128xf32>
}

// Weights from beyond the second cache are worth hoisting for more rows.
// CHECK-LABEL: func @large_weights(
// CHECK: scf.for {{.*}} step %c5 iter_args
func.func @large_weights(%x: tensor<100x8x1024xf32>, %w: tensor<1024x512xf32>, %h0: tensor<8x512xf32>) -> tensor<8x512xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %h = scf.for %t = %c0 to %c100 step %c1 iter_args(%old = %h0) -> tensor<8x512xf32> {
    %step = tensor.extract_slice %x[%t, 0, 0] [1, 8, 1024] [1, 1, 1] : tensor<100x8x1024xf32> to tensor<8x1024xf32>
    %new = linalg.matmul ins(%step, %w : tensor<8x1024xf32>, tensor<1024x512xf32>) outs(%old : tensor<8x512xf32>) -> tensor<8x512xf32>
    scf.yield %new : tensor<8x512xf32>
  }
  return %h : tensor<8x512xf32>
}
