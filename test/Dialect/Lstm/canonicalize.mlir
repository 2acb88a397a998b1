// RUN: mx-opt %s --canonicalize | FileCheck %s

!w = tensor<2x2xf32>

// CHECK-LABEL: func @defaults(
// CHECK: lstm.rnn_sequence %arg0 weights(%arg1, %arg1) :
func.func @defaults(%x: tensor<4x2x2xf32>, %w: !w) -> !w {
  %b = arith.constant dense<0.0> : tensor<2xf32>
  %s = arith.constant dense<0.0> : !w
  %n = arith.constant dense<4> : tensor<2xi32>
  %y, %h = lstm.rnn_sequence %x weights(%w, %w) bias(%b) hidden(%s) lengths(%n) activations [tanh]
      : (tensor<4x2x2xf32>, !w, !w, tensor<2xf32>, !w, tensor<2xi32>) -> (tensor<4x2x2xf32>, !w)
  return %h : !w
}

// The state is all that says how many rows the input must have.
// CHECK-LABEL: func @unchecked_state(
// CHECK: lstm.rnn_cell {{.*}} hidden(
func.func @unchecked_state(%x: tensor<?x2xf32>, %w: !w) -> !w {
  %s = arith.constant dense<0.0> : !w
  %h = lstm.rnn_cell %x weights(%w, %w) hidden(%s) : (tensor<?x2xf32>, !w, !w, !w) -> !w
  return %h : !w
}

// CHECK-LABEL: func @one_step(
// CHECK: %[[X:.+]] = tensor.collapse_shape %arg0
// CHECK: %[[H:.+]] = lstm.gru_cell %[[X]] weights(%arg1, %arg1) hidden(%arg2) linear_before_reset clip(
// CHECK: %[[Y:.+]] = tensor.expand_shape %[[H]]
// CHECK: return %[[Y]], %[[H]]
func.func @one_step(%x: tensor<1x?x2xf32>, %w: tensor<6x2xf32>, %s: tensor<?x2xf32>)
    -> (tensor<1x?x2xf32>, tensor<?x2xf32>) {
  %y, %h = lstm.gru_sequence reverse %x weights(%w, %w) hidden(%s) linear_before_reset clip(1.0)
      : (tensor<1x?x2xf32>, tensor<6x2xf32>, tensor<6x2xf32>, tensor<?x2xf32>)
      -> (tensor<1x?x2xf32>, tensor<?x2xf32>)
  return %y, %h : tensor<1x?x2xf32>, tensor<?x2xf32>
}
