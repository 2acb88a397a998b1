// RUN: mx-opt %s --split-input-file --convert-tensor-to-host --canonicalize --cse | FileCheck %s

// The state is read where the caller has it, and is never copied in the loop.
// The sequence is written in place, so the loop does not carry it.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         %[[H0:.+]] = host.input 0
// CHECK:         %[[Y:.+]] = host.output 0
// CHECK:         scf.for {{.*}} iter_args(%[[H:[^ ]+]] = %[[H0]]) -> (!host.address)
// CHECK:           %[[NEXT:.+]] = host.alloc %c16 apart %[[H]]
// CHECK:           linalg.tanh
// CHECK:           %[[ROW:.+]] = host.offset %[[Y]]
// CHECK-NEXT:      host.copy %c16 from %[[NEXT]] to %[[ROW]]
// CHECK-NEXT:      scf.yield %[[NEXT]]
// CHECK-NEXT:    }
// CHECK-NEXT:    return
func.func @main(%h0: tensor<4xf32>) -> tensor<9x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %y0 = tensor.empty() : tensor<9x4xf32>
  %e = tensor.empty() : tensor<4xf32>
  %r:2 = scf.for %t = %c0 to %c9 step %c1 iter_args(%h = %h0, %y = %y0) -> (tensor<4xf32>, tensor<9x4xf32>) {
    %next = linalg.tanh ins(%h : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
    %more = tensor.insert_slice %next into %y[%t, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<9x4xf32>
    scf.yield %next, %more : tensor<4xf32>, tensor<9x4xf32>
  }
  return %r#1 : tensor<9x4xf32>
}

// -----

// An input that the loop updates is copied once, before it.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         host.copy
// CHECK:         scf.for
// CHECK-NOT:     host.{{copy|alloc}}
func.func @main(%x: tensor<4xindex>) -> tensor<4xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x) -> tensor<4xindex> {
    %b = tensor.insert %i into %a[%i] : tensor<4xindex>
    scf.yield %b : tensor<4xindex>
  }
  return %r : tensor<4xindex>
}

// -----

// A tensor that grows only sometimes is copied only then.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         scf.while
// CHECK:         } do {
// CHECK-NOT:       host.copy
// CHECK:           scf.if
// CHECK:             host.alloc %{{.+}} apart
// CHECK-COUNT-2:     host.copy
// CHECK:           } else {
// CHECK-NOT:       host.copy
// CHECK:           memref.store
// CHECK-NOT:       host.copy
// CHECK:           scf.yield
func.func @main() -> tensor<?xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c99 = arith.constant 99 : index
  %init = tensor.splat %c0[%c1] : tensor<?xindex>
  %r:2 = scf.while (%i = %c0, %a = %init) : (index, tensor<?xindex>) -> (index, tensor<?xindex>) {
    %go = arith.cmpi slt, %i, %c99 : index
    scf.condition(%go) %i, %a : index, tensor<?xindex>
  } do {
  ^bb0(%i: index, %a: tensor<?xindex>):
    %size = tensor.dim %a, %c0 : tensor<?xindex>
    %full = arith.cmpi eq, %i, %size : index
    %roomy = scf.if %full -> tensor<?xindex> {
      %twice = tensor.concat dim(0) %a, %a : (tensor<?xindex>, tensor<?xindex>) -> tensor<?xindex>
      scf.yield %twice : tensor<?xindex>
    } else {
      scf.yield %a : tensor<?xindex>
    }
    %b = tensor.insert %i into %roomy[%i] : tensor<?xindex>
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %b : index, tensor<?xindex>
  }
  return %r#1 : tensor<?xindex>
}

// -----

// Each branch may overwrite a tensor that only the other reads, and may compute
// its result in the caller's buffer.
// CHECK-LABEL: func @mxrt_main()
// CHECK-NOT:     host.copy
// CHECK:         scf.if
// CHECK:           host.output 1[%c2]
// CHECK:         } else {
// CHECK:           host.output 1[%c3]
// CHECK-NOT:     host.copy
func.func @main(%flag: tensor<i1>) -> (tensor<4xf32>, tensor<?xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %a = tensor.splat %one : tensor<4xf32>
  %condition = tensor.extract %flag[] : tensor<i1>
  %r:2 = scf.if %condition -> (tensor<4xf32>, tensor<?xf32>) {
    %b = tensor.insert %one into %a[%c1] : tensor<4xf32>
    %s = tensor.splat %one[%c2] : tensor<?xf32>
    scf.yield %b, %s : tensor<4xf32>, tensor<?xf32>
  } else {
    %b = tensor.insert %one into %a[%c2] : tensor<4xf32>
    %s = tensor.splat %one[%c3] : tensor<?xf32>
    scf.yield %b, %s : tensor<4xf32>, tensor<?xf32>
  }
  return %r#0, %r#1 : tensor<4xf32>, tensor<?xf32>
}
