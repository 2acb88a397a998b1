// RUN: mx-opt %s --reroll-loops=min-steps=4 | FileCheck %s

!row = tensor<1x4xf32>

// CHECK-DAG: #[[READ:.*]] = affine_map<(d0) -> (d0 * -2 + 7)>
// CHECK-DAG: #[[WRITE:.*]] = affine_map<(d0) -> (-d0 + 3)>
// CHECK-LABEL: @backwards(
// CHECK-SAME:    %[[X:.*]]: tensor<9x4xf32>, %[[START:.*]]: tensor<1x4xf32>,
// CHECK:       %[[LOOP:.*]]:2 = scf.for %[[T:.*]] = %c0 to %c4 step %c1
// CHECK-SAME:      iter_args(%[[H:.*]] = %[[START]], %[[Y:.*]] = %
// CHECK-NEXT:    %[[FROM:.*]] = affine.apply #[[READ]](%[[T]])
// CHECK-NEXT:    tensor.extract_slice %[[X]][%[[FROM]], 0]
// CHECK-NEXT:    %[[NEXT:.*]] = linalg.matmul ins(%[[H]],
// CHECK-NEXT:    %[[TO:.*]] = affine.apply #[[WRITE]](%[[T]])
// CHECK-NEXT:    tensor.insert_slice %[[NEXT]] into %[[Y]][%[[TO]], 0]
// CHECK-NOT:   linalg.matmul
// CHECK:       tensor.concat dim(0) %[[LOOP]]#1 :
func.func @backwards(%x: tensor<9x4xf32>, %h0: tensor<1x4xf32>, %w: tensor<4x4xf32>,
    %v: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %x0 = tensor.extract_slice %x[7, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h1 = linalg.matmul ins(%h0, %w : !row, tensor<4x4xf32>) outs(%x0 : !row) -> !row
  %x1 = tensor.extract_slice %x[5, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h2 = linalg.matmul ins(%h1, %w : !row, tensor<4x4xf32>) outs(%x1 : !row) -> !row
  %x2 = tensor.extract_slice %x[3, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h3 = linalg.matmul ins(%h2, %w : !row, tensor<4x4xf32>) outs(%x2 : !row) -> !row
  %x3 = tensor.extract_slice %x[1, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h4 = linalg.matmul ins(%h3, %w : !row, tensor<4x4xf32>) outs(%x3 : !row) -> !row
  %y = tensor.concat dim(0) %h4, %h3, %h2, %h1 : (!row, !row, !row, !row) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @uneven_offsets(
// CHECK-NOT:   scf.for
func.func @uneven_offsets(%x: tensor<9x4xf32>, %h0: tensor<1x4xf32>, %w: tensor<4x4xf32>,
    %v: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %x0 = tensor.extract_slice %x[0, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h1 = linalg.matmul ins(%h0, %w : !row, tensor<4x4xf32>) outs(%x0 : !row) -> !row
  %x1 = tensor.extract_slice %x[1, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h2 = linalg.matmul ins(%h1, %w : !row, tensor<4x4xf32>) outs(%x1 : !row) -> !row
  %x2 = tensor.extract_slice %x[2, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h3 = linalg.matmul ins(%h2, %w : !row, tensor<4x4xf32>) outs(%x2 : !row) -> !row
  %x3 = tensor.extract_slice %x[4, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h4 = linalg.matmul ins(%h3, %w : !row, tensor<4x4xf32>) outs(%x3 : !row) -> !row
  %y = tensor.concat dim(0) %h4, %h3, %h2, %h1 : (!row, !row, !row, !row) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @other_weights(
// CHECK-NOT:   scf.for
func.func @other_weights(%x: tensor<9x4xf32>, %h0: tensor<1x4xf32>, %w: tensor<4x4xf32>,
    %v: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %x0 = tensor.extract_slice %x[0, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h1 = linalg.matmul ins(%h0, %w : !row, tensor<4x4xf32>) outs(%x0 : !row) -> !row
  %x1 = tensor.extract_slice %x[1, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h2 = linalg.matmul ins(%h1, %w : !row, tensor<4x4xf32>) outs(%x1 : !row) -> !row
  %x2 = tensor.extract_slice %x[2, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h3 = linalg.matmul ins(%h2, %w : !row, tensor<4x4xf32>) outs(%x2 : !row) -> !row
  %x3 = tensor.extract_slice %x[3, 0] [1, 4] [1, 1] : tensor<9x4xf32> to !row
  %h4 = linalg.matmul ins(%h3, %v : !row, tensor<4x4xf32>) outs(%x3 : !row) -> !row
  %y = tensor.concat dim(0) %h4, %h3, %h2, %h1 : (!row, !row, !row, !row) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
