// RUN: mx-opt %s --convert-lstm-to-linalg --autodiff="wrt=r checkpoint" | FileCheck %s

// Where only the last state is read, nothing is as long as the sequence: there
// are 100 runs of at most 101 steps.
// CHECK:     func @main(
// CHECK-NOT: tensor<10000x1x2xf32>
// CHECK:     tensor.empty() : tensor<101x1x2xf32>
// CHECK-NOT: tensor<10000x1x2xf32>
func.func @main(%x: tensor<10000x1x3xf32> {mx.name = "x"}, %w: tensor<8x3xf32> {mx.name = "w"},
                %r: tensor<8x2xf32> {mx.name = "r"}) -> (tensor<1x2xf32> {mx.name = "h"}) {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<10000x1x3xf32>, tensor<8x3xf32>, tensor<8x2xf32>)
      -> (tensor<10000x1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>)
  return %h : tensor<1x2xf32>
}
