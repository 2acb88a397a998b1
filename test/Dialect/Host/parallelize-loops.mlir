// DEFINE: %{lower} = mx-opt %s --split-input-file --convert-lstm-to-linalg \
// DEFINE:   --optimize-tensors=target=avx512 --convert-linalg-to-halide=target=avx512 \
// DEFINE:   --canonicalize --cse --convert-tensor-to-host --canonicalize --cse \
// DEFINE:   --loop-invariant-code-motion --parallelize-loops=target=avx512
// RUN: %{lower} | FileCheck %s
// RUN: %{lower} --plan-memory | FileCheck %s --check-prefix=PLAN

// Independent loops get a thread each.
// CHECK-LABEL: func @mxrt_main
// CHECK: host.fork
// CHECK-NEXT: scf.for
// CHECK: } and {
// CHECK-NEXT: scf.for
// PLAN-LABEL: func @mxrt_main
func.func @main(%x: tensor<99x1x4xf32>, %y: tensor<99x1x4xf32>, %w: tensor<32x4xf32>, %r: tensor<32x32xf32>) -> (tensor<1x32xf32>, tensor<1x32xf32>) {
  %0, %h = lstm.rnn_sequence %x weights(%w, %r)
      : (tensor<99x1x4xf32>, tensor<32x4xf32>, tensor<32x32xf32>) -> (tensor<99x1x32xf32>, tensor<1x32xf32>)
  %1, %g = lstm.rnn_sequence %y weights(%w, %r)
      : (tensor<99x1x4xf32>, tensor<32x4xf32>, tensor<32x32xf32>) -> (tensor<99x1x32xf32>, tensor<1x32xf32>)
  return %h, %g : tensor<1x32xf32>, tensor<1x32xf32>
}

// -----

// The second layer reads the first.
// CHECK-LABEL: func @mxrt_main
// CHECK-NOT: host.fork
// PLAN-LABEL: func @mxrt_main
func.func @main(%x: tensor<99x1x32xf32>, %w: tensor<32x32xf32>) -> tensor<1x32xf32> {
  %0, %h = lstm.rnn_sequence %x weights(%w, %w)
      : (tensor<99x1x32xf32>, tensor<32x32xf32>, tensor<32x32xf32>) -> (tensor<99x1x32xf32>, tensor<1x32xf32>)
  %1, %g = lstm.rnn_sequence %0 weights(%w, %w)
      : (tensor<99x1x32xf32>, tensor<32x32xf32>, tensor<32x32xf32>) -> (tensor<99x1x32xf32>, tensor<1x32xf32>)
  return %g : tensor<1x32xf32>
}

// -----

// One thread would soon be idle.
// CHECK-LABEL: func @mxrt_main
// CHECK-NOT: host.fork
// PLAN-LABEL: func @mxrt_main
func.func @main(%x: tensor<99x1x4xf32>, %y: tensor<999x1x4xf32>, %w: tensor<32x4xf32>, %r: tensor<32x32xf32>) -> (tensor<1x32xf32>, tensor<1x32xf32>) {
  %0, %h = lstm.rnn_sequence %x weights(%w, %r)
      : (tensor<99x1x4xf32>, tensor<32x4xf32>, tensor<32x32xf32>) -> (tensor<99x1x32xf32>, tensor<1x32xf32>)
  %1, %g = lstm.rnn_sequence %y weights(%w, %r)
      : (tensor<999x1x4xf32>, tensor<32x4xf32>, tensor<32x32xf32>) -> (tensor<999x1x32xf32>, tensor<1x32xf32>)
  return %h, %g : tensor<1x32xf32>, tensor<1x32xf32>
}

// -----

// Threads take whole sequences, in memory that is reserved before they start.
// CHECK-LABEL: func @mxrt_main
// CHECK: host.spread
// CHECK-NEXT: scf.for
// PLAN-LABEL: func @mxrt_main
// PLAN: host.spread
// PLAN-NOT: host.reserve
// PLAN: host.yield
func.func @main(%x: tensor<99x?x4xf32>, %w: tensor<32x4xf32>, %r: tensor<32x32xf32>) -> tensor<?x32xf32> {
  %0, %h = lstm.rnn_sequence %x weights(%w, %r)
      : (tensor<99x?x4xf32>, tensor<32x4xf32>, tensor<32x32xf32>) -> (tensor<99x?x32xf32>, tensor<?x32xf32>)
  return %h : tensor<?x32xf32>
}

// -----

// Each row reads all the rows of the step before.
// CHECK-LABEL: func @mxrt_main
// CHECK-NOT: host.spread
// CHECK: halide.call
// PLAN-LABEL: func @mxrt_main
func.func @main(%mix: tensor<48x48xf32>, %first: tensor<48x32xf32>, %bias: tensor<48x32xf32>) -> tensor<48x32xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c99 = arith.constant 99 : index
  %last = scf.for %t = %c0 to %c99 step %c1 iter_args(%h = %first) -> tensor<48x32xf32> {
    %next = linalg.matmul ins(%mix, %h : tensor<48x48xf32>, tensor<48x32xf32>) outs(%bias : tensor<48x32xf32>) -> tensor<48x32xf32>
    scf.yield %next : tensor<48x32xf32>
  }
  return %last : tensor<48x32xf32>
}
