// RUN: mx-opt %s --time-kernels --canonicalize | FileCheck %s

// A product costs two operations per term, and is named after its nodes.
// CHECK-LABEL: func @product(
// CHECK:         %[[FLOPS:.+]] = arith.constant 48 : index
// CHECK-NEXT:    host.start_timer
// CHECK-NEXT:    linalg.matmul
// CHECK-NEXT:    host.stop_timer 0 "dense, bias [linalg.matmul]" flops %[[FLOPS]]
func.func @product(%a: memref<2x3xf32>, %b: memref<3x4xf32>, %c: memref<2x4xf32>) {
  linalg.matmul ins(%a, %b : memref<2x3xf32>, memref<3x4xf32>)
      outs(%c : memref<2x4xf32>) loc(fused["dense", "bias", "dense"("model":1:1)])
  return
}

// CHECK-LABEL: func @dynamic(
// CHECK:         %[[SIZE:.+]] = memref.dim
// CHECK:         host.stop_timer 1 "{{[0-9]+}}:3 [linalg.exp]" flops %[[SIZE]]
func.func @dynamic(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.exp ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  return
}
