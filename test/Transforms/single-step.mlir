// RUN: mx-opt %s --convert-lstm-to-linalg --inline --normalize-tensors | FileCheck %s

// The step that is read goes to place 0, and every other to place 1.
// CHECK-LABEL: func @last(
// CHECK: scf.for %[[T:[^ ]+]] =
// CHECK: %[[OTHER:.+]] = arith.cmpi ne, %[[T]], %c8
// CHECK: %[[PLACE:.+]] = arith.index_castui %[[OTHER]]
// CHECK: tensor.insert_slice {{.*}}[%[[PLACE]], 0, 0] {{.*}} into tensor<2x3x8xf32>
// CHECK-NOT: tensor<3x9x8xf32>
// CHECK: return
func.func @last(%x: tensor<9x3x8xf32>, %w: tensor<8x8xf32>) -> tensor<3x8xf32> {
  %y, %h = lstm.rnn_sequence %x weights(%w, %w)
      : (tensor<9x3x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> (tensor<9x3x8xf32>, tensor<3x8xf32>)
  %empty = tensor.empty() : tensor<3x9x8xf32>
  %rows = linalg.transpose ins(%y : tensor<9x3x8xf32>) outs(%empty : tensor<3x9x8xf32>) permutation = [1, 0, 2]
  %last = tensor.extract_slice %rows[0, 8, 0] [3, 1, 8] [1, 1, 1] : tensor<3x9x8xf32> to tensor<3x8xf32>
  return %last : tensor<3x8xf32>
}

// The step is not known until the loop has run.
// CHECK-LABEL: func @chosen_by_the_state(
// CHECK: tensor.insert_slice {{.*}} into tensor<9x3x8xf32>
func.func @chosen_by_the_state(%x: tensor<9x3x8xf32>, %w: tensor<8x8xf32>) -> tensor<3x8xf32> {
  %y, %h = lstm.rnn_sequence %x weights(%w, %w)
      : (tensor<9x3x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> (tensor<9x3x8xf32>, tensor<3x8xf32>)
  %c0 = arith.constant 0 : index
  %value = tensor.extract %h[%c0, %c0] : tensor<3x8xf32>
  %bit = arith.fptoui %value : f32 to i1
  %t = arith.index_castui %bit : i1 to index
  %step = tensor.extract_slice %y[%t, 0, 0] [1, 3, 8] [1, 1, 1] : tensor<9x3x8xf32> to tensor<3x8xf32>
  return %step : tensor<3x8xf32>
}

// CHECK-LABEL: func @also_returned(
// CHECK: tensor.insert_slice {{.*}} into tensor<9x3x8xf32>
func.func @also_returned(%x: tensor<9x3x8xf32>, %w: tensor<8x8xf32>) -> (tensor<9x3x8xf32>, tensor<3x8xf32>) {
  %y, %h = lstm.rnn_sequence %x weights(%w, %w)
      : (tensor<9x3x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> (tensor<9x3x8xf32>, tensor<3x8xf32>)
  %last = tensor.extract_slice %y[8, 0, 0] [1, 3, 8] [1, 1, 1] : tensor<9x3x8xf32> to tensor<3x8xf32>
  return %y, %last : tensor<9x3x8xf32>, tensor<3x8xf32>
}
