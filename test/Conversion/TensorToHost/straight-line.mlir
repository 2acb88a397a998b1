// RUN: mx-opt %s --split-input-file --convert-tensor-to-host --canonicalize --cse | FileCheck %s

// A result is computed in the caller's buffer, and a reshape costs nothing.
// CHECK-LABEL: func @mxrt_main()
// CHECK-DAG:     %[[N:.+]] = host.input_dim 0, 0
// CHECK:         %[[OUT:.+]] = host.output 0[%[[N]], %c2, %c4]
// CHECK:         %[[VIEW:.+]] = host.view %[[OUT]][%[[N]]] : memref<?x8xf32>
// CHECK:         linalg.exp {{.*}} outs(%[[VIEW]]
// CHECK-NEXT:    return
func.func @main(%x: tensor<?x8xf32>) -> tensor<?x2x4xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %e = tensor.empty(%n) : tensor<?x8xf32>
  %y = linalg.exp ins(%x : tensor<?x8xf32>) outs(%e : tensor<?x8xf32>) -> tensor<?x8xf32>
  %r = tensor.expand_shape %y [[0], [1, 2]] output_shape [%n, 2, 4] : tensor<?x8xf32> into tensor<?x2x4xf32>
  return %r : tensor<?x2x4xf32>
}

// -----

// An input is copied before it is written. That copy is then updated in place.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         %[[IN:.+]] = host.input 0
// CHECK:         %[[OUT:.+]] = host.output 0
// CHECK:         host.copy %c16 from %[[IN]] to %[[OUT]]
// CHECK-NOT:     host.copy
// CHECK-COUNT-2: memref.store
// CHECK-NEXT:    return
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %a = tensor.insert %one into %x[%c0] : tensor<4xf32>
  %b = tensor.insert %one into %a[%c1] : tensor<4xf32>
  return %b : tensor<4xf32>
}

// -----

// A tensor is not overwritten while a view of it is still to be read.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         %[[FIRST:.+]] = host.alloc
// CHECK:         linalg.fill
// CHECK:         %[[SECOND:.+]] = host.output 0
// CHECK:         host.copy %c16 from %[[FIRST]] to %[[SECOND]]
// CHECK:         memref.store
func.func @main() -> (tensor<4xf32>, tensor<2xf32>) {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %a = tensor.splat %one : tensor<4xf32>
  %view = tensor.extract_slice %a[1] [2] [1] : tensor<4xf32> to tensor<2xf32>
  %b = tensor.insert %two into %a[%c1] : tensor<4xf32>
  return %b, %view : tensor<4xf32>, tensor<2xf32>
}

// -----

// A slice that is not contiguous is copied in its longest runs.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         scf.for %{{.+}} = %c0 to %c3
// CHECK-NOT:       scf.for
// CHECK:           host.copy %c40
func.func @main(%x: tensor<3x4x5xf32>) -> tensor<3x2x5xf32> {
  %s = tensor.extract_slice %x[0, 1, 0] [3, 2, 5] [1, 1, 1] : tensor<3x4x5xf32> to tensor<3x2x5xf32>
  return %s : tensor<3x2x5xf32>
}

// -----

// A slice that is put back where it came from is computed there.
// CHECK-LABEL: func @mxrt_main()
// CHECK:         %[[OUT:.+]] = host.output 0
// CHECK:         %[[ROW:.+]] = host.offset %[[OUT]], %c32
// CHECK:         %[[VIEW:.+]] = host.view %[[ROW]]
// CHECK:         linalg.exp {{.*}} outs(%[[VIEW]]
// CHECK-NEXT:    return
func.func @main(%x: tensor<4xf32>) -> tensor<3x4xf32> {
  %zero = arith.constant 0.0 : f32
  %y = tensor.splat %zero : tensor<3x4xf32>
  %row = tensor.extract_slice %y[2, 0] [1, 4] [1, 1] : tensor<3x4xf32> to tensor<4xf32>
  %new = linalg.exp ins(%x : tensor<4xf32>) outs(%row : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.insert_slice %new into %y[2, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

// -----

// A large splat is not stored in the library.
// CHECK-LABEL: func @mxrt_main()
// CHECK-NOT:     host.constant
// CHECK:         linalg.fill
func.func @main() -> tensor<1000x1000xf32> {
  %c = arith.constant dense<1.0> : tensor<1000x1000xf32>
  return %c : tensor<1000x1000xf32>
}
