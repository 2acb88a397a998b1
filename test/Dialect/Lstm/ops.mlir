// RUN: mx-opt %s | mx-opt | FileCheck %s
// RUN: mx-opt %s --emit-bytecode | mx-opt | FileCheck %s

!state = tensor<?x2xf32>

// CHECK-LABEL: func @everything(
// CHECK: %y, %h, %c = lstm.sequence reverse %arg0 weights(%arg1, %arg2)
// CHECK-SAME: bias(%arg3) recurrent_bias(%arg3) hidden(%arg4) cell(%arg4) peepholes(%arg5) coupled
// CHECK-SAME: lengths(%arg6) clip(3.000000e+00)
// CHECK-SAME: activations [hard_sigmoid(2.000000e-01, 5.000000e-01), elu(-1.000000e+00), softsign]
func.func @everything(%x: tensor<?x?x3xf32>, %w: tensor<8x3xf32>, %r: tensor<8x2xf32>,
                      %b: tensor<8xf32>, %s: !state, %p: tensor<6xf32>, %n: tensor<?xi32>) {
  %y, %h, %c = lstm.sequence reverse %x weights(%w, %r) bias(%b) recurrent_bias(%b)
      hidden(%s) cell(%s) peepholes(%p) lengths(%n) coupled clip(3.0)
      activations [hard_sigmoid(0.2, 0.5), elu(-1.0), softsign]
      : (tensor<?x?x3xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>,
         !state, !state, tensor<6xf32>, tensor<?xi32>) -> (tensor<?x?x2xf32>, !state, !state)
  return
}

// CHECK-LABEL: func @cells(
// CHECK: %h, %c = lstm.cell %arg0 weights(%arg1, %arg1) cell(%arg0) :
// CHECK: lstm.gru_cell %arg0 weights(%arg1, %arg1) linear_before_reset :
// CHECK: lstm.rnn_cell %arg0 weights(%arg1, %arg1) activations [relu] :
func.func @cells(%x: !state, %w: !state) {
  %h, %c = lstm.cell %x weights(%w, %w) cell(%x) : (!state, !state, !state, !state) -> (!state, !state)
  %0 = lstm.gru_cell %x weights(%w, %w) linear_before_reset : (!state, !state, !state) -> !state
  %1 = lstm.rnn_cell %x weights(%w, %w) activations [relu] : (!state, !state, !state) -> !state
  return
}
