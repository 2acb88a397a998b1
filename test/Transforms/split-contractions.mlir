// RUN: mx-opt %s --normalize-tensors --split-contractions | FileCheck %s

// CHECK-LABEL: func @gates(
// CHECK-SAME: %[[X:[^:]+]]: tensor<2x3xf32>, %[[W:[^:]+]]:
// CHECK: %[[W0:.+]] = tensor.extract_slice %[[W]][0, 0] [3, 4]
// CHECK: %[[G0:.+]] = linalg.generic {{.*}} ins(%[[X]], %[[W0]]
// CHECK: %[[W1:.+]] = tensor.extract_slice %[[W]][0, 4] [3, 4]
// CHECK: %[[G1:.+]] = linalg.generic {{.*}} ins(%[[X]], %[[W1]]
// CHECK: return %[[G0]], %[[G1]]
func.func @gates(%x: tensor<2x3xf32>, %w: tensor<3x8xf32>, %b: tensor<2x8xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %0 = linalg.matmul ins(%x, %w : tensor<2x3xf32>, tensor<3x8xf32>) outs(%b : tensor<2x8xf32>) -> tensor<2x8xf32>
  %1 = tensor.extract_slice %0[0, 0] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
  %2 = tensor.extract_slice %0[0, 4] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
  return %1, %2 : tensor<2x4xf32>, tensor<2x4xf32>
}

// Splitting would compute the product twice.
// CHECK-LABEL: func @also_whole(
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
func.func @also_whole(%x: tensor<2x3xf32>, %w: tensor<3x8xf32>, %b: tensor<2x8xf32>) -> (tensor<2x4xf32>, tensor<2x8xf32>) {
  %0 = linalg.matmul ins(%x, %w : tensor<2x3xf32>, tensor<3x8xf32>) outs(%b : tensor<2x8xf32>) -> tensor<2x8xf32>
  %1 = tensor.extract_slice %0[0, 0] [2, 4] [1, 1] : tensor<2x8xf32> to tensor<2x4xf32>
  return %1, %0 : tensor<2x4xf32>, tensor<2x8xf32>
}
