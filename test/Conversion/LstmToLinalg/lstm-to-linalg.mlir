// RUN: mx-opt %s --split-input-file --convert-lstm-to-linalg --canonicalize | FileCheck %s

// The weights are sliced once, and each gate has its own chain of contractions.
// CHECK: call @lstm(
// CHECK: func private @lstm(%[[X:[^:]+]]:
// CHECK-SAME: mx.operator = "LSTM"
// CHECK-COUNT-8: tensor.extract_slice
// CHECK: %[[EMPTY:.+]] = tensor.empty({{.*}}) : tensor<?x5x2xf32>
// CHECK: scf.for %[[T:.+]] = {{.*}} iter_args(%[[Y:.+]] = %[[EMPTY]],
// CHECK: tensor.extract_slice %[[X]][%[[T]], 0, 0] {{.*}} to tensor<5x3xf32>
// CHECK-COUNT-8: "reduction"
// CHECK-NOT: "reduction"
// CHECK: tensor.insert_slice %{{.+}} into %[[Y]][%[[T]], 0, 0]
func.func @main(%x: tensor<?x5x3xf32>, %w: tensor<8x3xf32>, %r: tensor<8x2xf32>)
    -> tensor<?x5x2xf32> {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<?x5x3xf32>, tensor<8x3xf32>, tensor<8x2xf32>)
      -> (tensor<?x5x2xf32>, tensor<5x2xf32>, tensor<5x2xf32>)
  return %y : tensor<?x5x2xf32>
}

// -----

// Coupled gates need no product for f, and a cell needs no loop.
// CHECK: func private @lstm(
// CHECK-SAME: mx.attributes = {coupled
// CHECK-NOT: scf.for
// CHECK-COUNT-6: "reduction"
// CHECK-NOT: "reduction"
// CHECK: return
func.func @main(%x: tensor<5x2xf64>, %w: tensor<8x2xf64>) -> tensor<5x2xf64> {
  %h, %c = lstm.cell %x weights(%w, %w) hidden(%x) cell(%x) coupled
      : (tensor<5x2xf64>, tensor<8x2xf64>, tensor<8x2xf64>, tensor<5x2xf64>, tensor<5x2xf64>)
      -> (tensor<5x2xf64>, tensor<5x2xf64>)
  return %h : tensor<5x2xf64>
}

// -----

// Sizes and lengths are checked before the loop, and messages name the node.
// CHECK: func private @gru(%[[X:[^:]+]]:
// CHECK: cf.assert {{.*}} "GRU 'encoder': dimension 0 of the hidden state does not match
// CHECK: cf.assert {{.*}} "GRU 'encoder': dimension 0 of the lengths does not match
// CHECK: cf.assert {{.*}} "GRU 'encoder': a sequence length is negative or above
// CHECK: scf.for %[[I:[^ ]+]] = {{.*}} iter_args
// CHECK: %[[T:.+]] = arith.subi %c6, %[[I]]
// CHECK: tensor.extract_slice %[[X]][%[[T]], 0, 0]
// CHECK: arith.select
func.func @main(%x: tensor<7x?x2xf32>, %w: tensor<6x2xf32>, %s: tensor<?x2xf32>,
                %n: tensor<?xi32>) -> tensor<?x2xf32> {
  %y, %h = lstm.gru_sequence reverse %x weights(%w, %w) hidden(%s) lengths(%n)
      : (tensor<7x?x2xf32>, tensor<6x2xf32>, tensor<6x2xf32>, tensor<?x2xf32>, tensor<?xi32>)
      -> (tensor<7x?x2xf32>, tensor<?x2xf32>) loc("encoder")
  return %h : tensor<?x2xf32>
}

// -----

// The clip keeps NaN, and even the number of units may be dynamic.
// CHECK: func private @rnn(
// CHECK: cf.assert {{.*}} "RNN: dimension 1 of the recurrent weights
// CHECK: arith.maximumf
// CHECK-NEXT: arith.minimumf
// CHECK-NEXT: math.tanh
func.func @main(%x: tensor<?x?xf32>, %w: tensor<?x?xf32>, %r: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %h = lstm.rnn_cell %x weights(%w, %r) clip(2.0)
      : (tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %h : tensor<?x?xf32>
}
