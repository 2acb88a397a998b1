// RUN: split-file %s %t
// RUN: mx-opt %t/packed.mlir --dataflow-partition="device=%t/all.json" \
// RUN:   --remarks-filter=dataflow 2>%t/remarks | FileCheck %s
// RUN: FileCheck %s --check-prefix=RESIDENT < %t/remarks

// The two layers' states are interleaved in one tensor.
// CHECK:      %[[OLD:.+]]:2 = dataflow.unpack %[[STATE:[^ ]+]] [strided<[2, 1]>, strided<[2, 1], offset: 1>]
// CHECK-NOT:  tensor.extract_slice
// CHECK:      %[[NEW:.+]]:3 = dataflow.subgraph "chip" ins(%[[OLD]]#0, %{{.+}}, %[[OLD]]#1 :
// CHECK-NOT:  tensor.concat
// CHECK:      dataflow.pack %[[NEW]]#0, %[[NEW]]#2 after %[[STATE]]
// RESIDENT: tensor<4x1xf32> of state 'state' is resident on chip 0
// RESIDENT: tensor<4x1xf32> of state 'state' is resident on chip 1

// RUN: mx-opt %t/packed.mlir --dataflow-partition="device=%t/sums.json" \
// RUN:   --remarks-filter=dataflow 2>&1 | FileCheck %s --check-prefix=ROUND
// ROUND: of state 'state' goes round through 2 steps

// A state that moves within its tensor stays whole, and no cut divides its loop.
// RUN: mx-opt %t/shifted.mlir --dataflow-partition="device=%t/all.json" \
// RUN:   | FileCheck %s --check-prefix=WHOLE
// WHOLE:     dataflow.unpack %{{.+}} : tensor<4xf32> -> tensor<4xf32>
// WHOLE:     dataflow.stage chip 0
// WHOLE-NOT: dataflow.stage

//--- all.json
{"version": 1, "name": "chip", "chips": 2, "ops": ["*"]}
//--- sums.json
{"version": 1, "name": "chip", "chips": 2, "ops": ["arith.addf"]}

//--- packed.mlir
!t = tensor<4xf32>
func.func @main(%x: !t {mx.name = "x"}, %state: tensor<4x2xf32> {mx.name = "state", mx.state = "next"})
    -> (!t {mx.name = "y"}, tensor<4x2xf32> {mx.name = "next"}) {
  %s0 = tensor.extract_slice %state[0, 0] [4, 1] [1, 1] : tensor<4x2xf32> to !t
  %e = tensor.empty() : tensor<2x4xf32>
  %rows = linalg.transpose ins(%state : tensor<4x2xf32>) outs(%e : tensor<2x4xf32>) permutation = [1, 0]
  %s1 = tensor.extract_slice %rows[1, 0] [1, 4] [1, 1] : tensor<2x4xf32> to !t
  %a0 = arith.addf %x, %s0 : !t
  %h0 = math.tanh %a0 : !t
  %a1 = arith.addf %h0, %s1 : !t
  %h1 = math.tanh %a1 : !t
  %c0 = tensor.expand_shape %h0 [[0, 1]] output_shape [4, 1] : !t into tensor<4x1xf32>
  %c1 = tensor.expand_shape %h1 [[0, 1]] output_shape [4, 1] : !t into tensor<4x1xf32>
  %next = tensor.concat dim(1) %c0, %c1 : (tensor<4x1xf32>, tensor<4x1xf32>) -> tensor<4x2xf32>
  return %h1, %next : !t, tensor<4x2xf32>
}

//--- shifted.mlir
func.func @main(%x: tensor<1xf32> {mx.name = "x"}, %state: tensor<4xf32> {mx.name = "state", mx.state = "next"})
    -> (tensor<4xf32> {mx.name = "next"}) {
  %kept = tensor.extract_slice %state[1] [3] [1] : tensor<4xf32> to tensor<3xf32>
  %0 = math.tanh %kept : tensor<3xf32>
  %1 = math.tanh %0 : tensor<3xf32>
  %next = tensor.concat dim(0) %1, %x : (tensor<3xf32>, tensor<1xf32>) -> tensor<4xf32>
  return %next : tensor<4xf32>
}
