// RUN: mx-opt %s --normalize-tensors | FileCheck %s

// CHECK-LABEL: func @named(
// CHECK: linalg.generic {{.*}} "reduction"
func.func @named(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// CHECK-LABEL: func @one_point(
// CHECK-NOT: linalg.
// CHECK: %[[E:.+]] = math.exp
// CHECK: tensor.from_elements %[[E]]
func.func @one_point(%a: tensor<1x1xf32>) -> tensor<1x1xf32> {
  %0 = linalg.exp ins(%a : tensor<1x1xf32>) outs(%a : tensor<1x1xf32>) -> tensor<1x1xf32>
  return %0 : tensor<1x1xf32>
}

// The sequence that nobody reads goes, and the state stays.
// CHECK-LABEL: func @last_state(
// CHECK: scf.for {{.*}} -> (tensor<4xf32>) {
// CHECK-NOT: insert_slice
func.func @last_state(%h0: tensor<4xf32>, %y0: tensor<?x4xf32>, %steps: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y, %h = scf.for %t = %c0 to %steps step %c1 iter_args(%ys = %y0, %old = %h0) -> (tensor<?x4xf32>, tensor<4xf32>) {
    %new = linalg.tanh ins(%old : tensor<4xf32>) outs(%old : tensor<4xf32>) -> tensor<4xf32>
    %all = tensor.insert_slice %new into %ys[%t, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<?x4xf32>
    scf.yield %all, %new : tensor<?x4xf32>, tensor<4xf32>
  }
  return %h : tensor<4xf32>
}

// CHECK-LABEL: func @counter(
// CHECK: scf.for %[[T:[^ ]+]] = {{.*}} -> (f32) {
// CHECK: %[[AT:.+]] = arith.muli %[[T]], %c2
// CHECK: tensor.extract %{{.+}}[%[[AT]]]
func.func @counter(%x: tensor<?xf32>, %steps: index, %first: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i, %sum = scf.for %t = %c0 to %steps step %c1 iter_args(%at = %c0, %old = %first) -> (index, f32) {
    %term = tensor.extract %x[%at] : tensor<?xf32>
    %new = arith.addf %old, %term : f32
    %next = arith.addi %at, %c2 : index
    scf.yield %next, %new : index, f32
  }
  return %sum : f32
}

// Only what both sides compute leaves the loop.
// CHECK-LABEL: func @invariant_in_branches(
// CHECK: math.exp
// CHECK: scf.for
// CHECK-NOT: math.exp
// CHECK: math.log
// CHECK-NOT: math.exp
// CHECK: return
func.func @invariant_in_branches(%x: f32, %first: index, %steps: index, %step: index) -> f32 {
  %sum = scf.for %i = %first to %steps step %step iter_args(%a = %x) -> f32 {
    %isFirst = arith.cmpi eq, %i, %first : index
    %next = scf.if %isFirst -> f32 {
      %0 = math.exp %x : f32
      %1 = math.log %x : f32
      %2 = arith.addf %0, %1 : f32
      scf.yield %2 : f32
    } else {
      %0 = math.exp %x : f32
      %1 = arith.addf %0, %a : f32
      scf.yield %1 : f32
    }
    scf.yield %next : f32
  }
  return %sum : f32
}
