// RUN: mx-opt %s --outline-loops | FileCheck %s

// Equal ops share a function, which takes addresses. A single iteration stays.
// CHECK-LABEL: func @caller(
// CHECK-SAME:    %[[A:[^:]+]]: !host.address, %[[B:[^:]+]]: !host.address, %[[N:[^:]+]]: index
// CHECK:         call @loops1(%[[A]], %[[N]], %[[B]])
// CHECK:         call @loops1(%[[B]], %[[N]], %[[A]])
// CHECK:         memref.store
// CHECK:       func private @loops1(
// CHECK:         scf.for
// CHECK:           math.exp
// CHECK-NOT:   func
func.func @caller(%a: !host.address, %b: !host.address, %n: index) {
  %x = host.view %a[%n] : memref<?xf32>
  %y = host.view %b[%n] : memref<?xf32>
  linalg.exp ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  linalg.exp ins(%y : memref<?xf32>) outs(%x : memref<?xf32>)
  %one = arith.constant 1.0 : f32
  %scalar = host.view %a[] : memref<f32>
  linalg.fill ins(%one : f32) outs(%scalar : memref<f32>)
  return
}
