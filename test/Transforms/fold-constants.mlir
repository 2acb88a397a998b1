// RUN: mx-opt %s --fold-constants | FileCheck %s

// CHECK-LABEL: func @chain(
// CHECK-NEXT: %[[W:.+]] = arith.constant dense<{{\[\[}}1.0{{.*}}, 9.0{{.*}}], [4.0{{.*}}, 1.6{{.*}}]]>
// CHECK-NEXT: return %[[W]]
func.func @chain() -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1., 2.], [3., 4.]]> : tensor<2x2xf32>
  %e = tensor.empty() : tensor<2x2xf32>
  %t = linalg.transpose ins(%w : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) permutation = [1, 0]
  %0 = linalg.mul ins(%t, %t : tensor<2x2xf32>, tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: func @broadcast(
// CHECK: linalg.broadcast
func.func @broadcast() -> tensor<100x2xf32> {
  %w = arith.constant dense<[1., 2.]> : tensor<2xf32>
  %e = tensor.empty() : tensor<100x2xf32>
  %0 = linalg.broadcast ins(%w : tensor<2xf32>) outs(%e : tensor<100x2xf32>) dimensions = [0]
  return %0 : tensor<100x2xf32>
}
