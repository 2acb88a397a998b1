// RUN: mx-opt %s --convert-lstm-to-linalg | FileCheck %s

// A bias of zeros is no operand of the layer's function.
// CHECK: call @{{.+}}(%arg0, %arg1, %arg1) :
!w = tensor<2x2xf32>
func.func @main(%x: tensor<4x2x2xf32>, %w: !w) -> !w {
  %b = arith.constant dense<0.0> : tensor<2xf32>
  %y, %h = lstm.rnn_sequence %x weights(%w, %w) bias(%b)
      : (tensor<4x2x2xf32>, !w, !w, tensor<2xf32>) -> (tensor<4x2x2xf32>, !w)
  return %h : !w
}
