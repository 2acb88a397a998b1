// RUN: mx-opt %s --split-input-file --dataflow-partition="device=%S/Inputs/math.json" | FileCheck %s

!t = tensor<8xf32>

// A shared input and a shared weight are passed once, and both results leave.
// CHECK-LABEL: func @shared(
// CHECK-SAME:    %[[X:[^:]+]]:
// CHECK:         %[[W:.+]] = arith.constant
// CHECK:         %[[R:.+]]:2 = dataflow.subgraph "chip" ins(%[[X]] : tensor<8xf32>) weights(%[[W]] : tensor<8xf32>)
// CHECK-NOT:     dataflow.subgraph
// CHECK:         return %[[R]]#0, %[[R]]#1
func.func @shared(%x: !t) -> (!t, !t) {
  %w = arith.constant dense<2.0> : !t
  %0 = arith.mulf %x, %w : !t
  %1 = arith.addf %0, %x : !t
  %2 = arith.addf %1, %w : !t
  return %0, %2 : !t, !t
}

// -----

!t = tensor<8xf32>

// The tanh and the sum are neighbours, but a path through the host joins them.
// CHECK-LABEL: func @diamond(
// CHECK:         %[[TANH:.+]] = dataflow.subgraph
// CHECK:         %[[EXP:.+]] = math.exp %[[TANH]]
// CHECK-NEXT:    dataflow.subgraph "chip" ins(%[[TANH]], %[[EXP]] :
func.func @diamond(%x: !t) -> !t {
  %0 = math.tanh %x : !t
  %1 = math.exp %0 : !t
  %2 = arith.addf %0, %1 : !t
  return %2 : !t
}

// -----

!t = tensor<8xf32>

// A host op that only stands between two neighbours moves aside.
// CHECK-LABEL: func @interleaved(
// CHECK:         math.exp
// CHECK:         dataflow.subgraph
// CHECK-NOT:     dataflow.subgraph
func.func @interleaved(%x: !t) -> !t {
  %0 = math.tanh %x : !t
  %1 = math.exp %x : !t
  %2 = arith.addf %0, %1 : !t
  return %2 : !t
}

// -----

// A reshape needs no entry in the file, but is not offloaded alone.
// CHECK-LABEL: func @reshapes(
// CHECK:         dataflow.operator "math.tanh"
// CHECK:         dataflow.operator "tensor.collapse_shape"
// CHECK:         %[[EXP:.+]] = math.exp
// CHECK-NEXT:    tensor.expand_shape %[[EXP]]
func.func @reshapes(%x: tensor<2x4xf32>) -> tensor<4x2xf32> {
  %0 = math.tanh %x : tensor<2x4xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %2 = math.exp %1 : tensor<8xf32>
  %3 = tensor.expand_shape %2 [[0, 1]] output_shape [4, 2] : tensor<8xf32> into tensor<4x2xf32>
  return %3 : tensor<4x2xf32>
}

// -----

!t = tensor<8xf32>

// Nothing moves above a check that might guard it.
// CHECK-LABEL: func @check(
// CHECK:         dataflow.subgraph
// CHECK:         cf.assert
// CHECK-NEXT:    dataflow.subgraph
func.func @check(%x: !t, %i: index) -> !t {
  %0 = math.tanh %x : !t
  %e = tensor.extract %0[%i] : !t
  %ok = arith.cmpf ord, %e, %e : f32
  cf.assert %ok, "not a number"
  %1 = math.tanh %0 : !t
  return %1 : !t
}

// -----

!t = tensor<8xf32>

// CHECK-LABEL: func @call(
// CHECK-NOT:     call
// CHECK:         dataflow.operator "math.tanh"
func.func @call(%x: !t) -> !t {
  %0 = call @callee(%x) : (!t) -> !t
  return %0 : !t
}
func.func private @callee(%x: !t) -> !t {
  %0 = math.tanh %x : !t
  return %0 : !t
}
