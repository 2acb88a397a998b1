// RUN: split-file %s %t
// RUN: mx-opt %t/model.mlir --convert-lstm-to-linalg --dataflow-partition="device=%t/chip.json" \
// RUN:   --remarks-filter=dataflow -o /dev/null 2>&1 | FileCheck %s

// CHECK-DAG: Softmax 'two ops' runs on chip, chip 0
// CHECK-DAG: Exp 'unlisted' stays on the host: the device does not list it
// CHECK-DAG: Tanh 'fits' runs on chip
// CHECK-DAG: Tanh 'double' stays on the host: 'types' does not allow tensor<1x8xf64>
// CHECK-DAG: Tanh 'odd' stays on the host: 'input_shape' does not allow tensor<1x7xf32>
// CHECK-DAG: Tanh 'second rule' runs on chip
// CHECK-DAG: Abs 'dynamic' stays on the host: 'static_shapes' does not allow tensor<?xf32>
// CHECK-DAG: Abs 'deep' stays on the host: 'max_rank' does not allow
// CHECK-DAG: Abs 'large' stays on the host: 'max_elements' does not allow
// CHECK-DAG: Mul 'varying' stays on the host: 'max_inputs' does not allow 2 tensors that vary
// CHECK-DAG: RNN 'forward' runs on chip
// CHECK-DAG: RNN 'reverse' stays on the host: 'attributes.reverse' does not allow true
// CHECK-DAG: RNN 'wide' stays on the host: 'weight_shape' does not allow tensor<8x8xf32>
// CHECK-DAG: RNN 'both ways' runs on chip
// CHECK-DAG: RNN 'both ways' stays on the host: 'attributes.reverse' does not allow true
// CHECK-DAG: tensor.concat 'both ways' stays on the host: the device does not list it
// CHECK-DAG: RNN 'leaky' stays on the host: 'attributes.activations' does not allow ["leaky_relu 0.1"]
// CHECK-DAG: If 'branch' stays on the host: it holds a Exp, which the device does not list

//--- chip.json
{
  "version": 1,
  "name": "chip",
  "defaults": {"types": ["f32"]},
  "ops": [
    "Softmax", "If",
    {"op": "Tanh", "input_shape": [1, {"multiple_of": 4, "max": 16}]},
    {"op": "tanh", "output_shape": ["*"]},
    {"op": "Abs", "static_shapes": true, "max_rank": 2, "max_elements": 64},
    {"op": "Mul", "max_inputs": 1},
    {"op": "RNN", "weight_shape": [{"max": 4}, "*"],
     "attributes": {"reverse": [null], "activations": [null]}}
  ]
}

//--- model.mlir
!t = tensor<1x8xf32>
func.func @main(%x: !t, %d: tensor<1x8xf64>, %o: tensor<1x7xf32>, %v: tensor<?xf32>,
                %deep: tensor<1x1x8xf32>, %large: tensor<65xf32>, %c: i1)
    -> (!t, tensor<1x8xf64>, tensor<1x7xf32>, tensor<?xf32>, tensor<65xf32>,
        tensor<1x4xf32>, tensor<1x4xf32>, !t, tensor<2x4xf32>, tensor<1x4xf32>) {
  %0 = math.exp %x {mx.operator = "Softmax"} : !t loc("two ops")
  %1 = arith.divf %0, %x {mx.operator = "Softmax"} : !t loc("two ops")
  %2 = math.exp %1 {mx.operator = "Exp"} : !t loc("unlisted")
  %3 = math.tanh %2 {mx.operator = "Tanh"} : !t loc("fits")
  %4 = math.tanh %d {mx.operator = "Tanh"} : tensor<1x8xf64> loc("double")
  %5 = math.tanh %o {mx.operator = "Tanh"} : tensor<1x7xf32> loc("odd")
  %6 = math.tanh %v {mx.operator = "Tanh"} : tensor<?xf32> loc("second rule")
  %7 = math.absf %6 {mx.operator = "Abs"} : tensor<?xf32> loc("dynamic")
  %8 = math.absf %deep {mx.operator = "Abs"} : tensor<1x1x8xf32> loc("deep")
  %9 = math.absf %large {mx.operator = "Abs"} : tensor<65xf32> loc("large")
  %10 = arith.mulf %3, %x {mx.operator = "Mul"} : !t loc("varying")
  %11 = scf.if %c -> !t {
    %e = math.exp %10 {mx.operator = "Exp"} : !t
    scf.yield %e : !t
  } else {
    scf.yield %x : !t
  } {mx.operator = "If"} loc("branch")
  %w = arith.constant dense<0.5> : tensor<4x8xf32>
  %r = arith.constant dense<0.5> : tensor<4x4xf32>
  %wide = arith.constant dense<0.5> : tensor<8x8xf32>
  %a:2 = lstm.rnn_sequence %8 weights(%w, %r)
      : (tensor<1x1x8xf32>, tensor<4x8xf32>, tensor<4x4xf32>) -> (tensor<1x1x4xf32>, tensor<1x4xf32>) loc("forward")
  %b:2 = lstm.rnn_sequence reverse %8 weights(%w, %r)
      : (tensor<1x1x8xf32>, tensor<4x8xf32>, tensor<4x4xf32>) -> (tensor<1x1x4xf32>, tensor<1x4xf32>) loc("reverse")
  %e:2 = lstm.rnn_sequence %8 weights(%wide, %wide)
      : (tensor<1x1x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> (tensor<1x1x8xf32>, !t) loc("wide")
  %f:2 = lstm.rnn_sequence %8 weights(%w, %r) activations [tanh]
      : (tensor<1x1x8xf32>, tensor<4x8xf32>, tensor<4x4xf32>) -> (tensor<1x1x4xf32>, tensor<1x4xf32>) loc("both ways")
  %g:2 = lstm.rnn_sequence reverse %8 weights(%w, %r)
      : (tensor<1x1x8xf32>, tensor<4x8xf32>, tensor<4x4xf32>) -> (tensor<1x1x4xf32>, tensor<1x4xf32>) loc("both ways")
  %h = tensor.concat dim(0) %f#1, %g#1 {mx.operator = "RNN"}
      : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32> loc("both ways")
  %i:2 = lstm.rnn_sequence %8 weights(%w, %r) activations [leaky_relu(0.1)]
      : (tensor<1x1x8xf32>, tensor<4x8xf32>, tensor<4x4xf32>) -> (tensor<1x1x4xf32>, tensor<1x4xf32>) loc("leaky")
  return %11, %4, %5, %7, %9, %a#1, %b#1, %e#1, %h, %i#1 : !t, tensor<1x8xf64>, tensor<1x7xf32>,
      tensor<?xf32>, tensor<65xf32>, tensor<1x4xf32>, tensor<1x4xf32>, !t,
      tensor<2x4xf32>, tensor<1x4xf32>
}
