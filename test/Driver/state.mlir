// RUN: mx-compile %s --emit=imported --state a=b=c=d --state h1=h0 | FileCheck %s

// A state's batch follows the input that it is compared with. A size that
// nothing decides is 1.
// CHECK-DAG: mx.name = "h0", mx.state = "h1", mx.state_sizes = {{\[}}["x", 1], 4]
// CHECK-DAG: mx.name = "c=d", mx.state = "a=b", mx.state_sizes = [1]

// DEFINE: %{refuse} = not mx-compile %s --emit=imported 2>&1
// RUN: %{refuse} --state h0=h1 | FileCheck %s --check-prefix=NAMES
// RUN: %{refuse} --state h1=h0 --state h1=x | FileCheck %s --check-prefix=TWICE
// RUN: %{refuse} --state h1=x | FileCheck %s --check-prefix=TYPE

// NAMES: --state h0=h1: expected OUT=IN, with one of the outputs (h1, a=b) and one of the inputs (x, h0, c=d)
// TWICE: --state h1=x: the input or the output is already part of a state
// TYPE: state 'x' needs an output "h1" of its type, float32[?, ?, 3]

func.func @main(%x: tensor<?x?x3xf32> {mx.name = "x"},
                %h0: tensor<?x4xf32> {mx.name = "h0"},
                %free: tensor<?xf32> {mx.name = "c=d"})
    -> (tensor<?x4xf32> {mx.name = "h1"}, tensor<?xf32> {mx.name = "a=b"}) {
  %w = arith.constant dense<0.5> : tensor<4x3xf32>
  %r = arith.constant dense<0.5> : tensor<4x4xf32>
  %y, %h1 = lstm.rnn_sequence %x weights(%w, %r) hidden(%h0)
      : (tensor<?x?x3xf32>, tensor<4x3xf32>, tensor<4x4xf32>, tensor<?x4xf32>)
      -> (tensor<?x?x4xf32>, tensor<?x4xf32>)
  return %h1, %free : tensor<?x4xf32>, tensor<?xf32>
}
