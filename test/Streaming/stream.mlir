// RUN: mx-opt %s --split-input-file --stream=inputs=x:0=4 | FileCheck %s

// A window of three frames is two late, and keeps two.
// CHECK-LABEL: func @main(
// CHECK-SAME:    %[[X:[^:]+]]: tensor<4xf32> {mx.name = "x", mx.timeline = {axis = 0 : i64, delay = 0 : i64}}
// CHECK-SAME:    tensor<6xi64> {mx.name = "mx.clock.4.0", mx.state = "mx.clock.4.0"}
// CHECK-SAME:    %[[KEPT:[^:]+]]: tensor<2xf32> {mx.name = "mx.history.1", mx.state = "mx.history.1"}
// CHECK-SAME:    -> (tensor<4xf32> {mx.name = "output_0", mx.timeline = {axis = 0 : i64, delay = 2 : i64}}
// CHECK:         %[[JOINED:.+]] = tensor.concat dim(0) %[[KEPT]], %[[X]]
// CHECK:         %[[NEXT:.+]] = tensor.extract_slice %[[JOINED]][4] [2] [1]
// CHECK:         linalg.generic {{.*}} ins(%[[JOINED]], %{{.+}} : tensor<6xf32>, tensor<3xf32>)
// CHECK:         return %{{.+}}, %{{.+}}, %[[NEXT]]
func.func @main(%x: tensor<?xf32> {mx.name = "x"}, %w: tensor<3xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %length = tensor.dim %x, %c0 : tensor<?xf32>
  %shorter = arith.subi %length, %c2 : index
  %empty = tensor.empty(%shorter) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %y = linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<3xf32>)
      outs(%zeros : tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// What a loop over time carries becomes a state.
// CHECK-LABEL: func @main(
// CHECK-SAME:    %[[STATE:[^:]+]]: tensor<f32> {mx.name = "mx.carried.1", mx.state = "mx.carried.1"}
// CHECK:         %[[FIRST:.+]] = tensor.extract %[[STATE]][]
// CHECK:         %[[LAST:.+]] = scf.for %{{.+}} = %c0 to %c4 step %c1 iter_args(%{{.+}} = %[[FIRST]])
// CHECK:         %[[NEXT:.+]] = tensor.from_elements %[[LAST]]
// CHECK:         return %[[NEXT]], %{{.+}}, %[[NEXT]]
func.func @main(%x: tensor<?xf32> {mx.name = "x"}) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %length = tensor.dim %x, %c0 : tensor<?xf32>
  %sum = scf.for %t = %c0 to %length step %c1 iter_args(%so_far = %zero) -> f32 {
    %frame = tensor.extract %x[%t] : tensor<?xf32>
    %next = arith.addf %so_far, %frame : f32
    scf.yield %next : f32
  }
  %y = tensor.from_elements %sum : tensor<f32>
  return %y : tensor<f32>
}
