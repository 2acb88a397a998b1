// RUN: mx-opt %s --split-input-file --convert-linalg-to-halide=target=avx512 | FileCheck %s
// RUN: mx-opt %s --split-input-file --convert-linalg-to-halide=target=avx512 | mx-opt --split-input-file | FileCheck %s

!t = tensor<8x8xf32>

// Two products share one sum, and nothing is stored before the activation.
// CHECK-LABEL: halide.kernel @reduce0(
// CHECK: %sums = halide.func "sums" = %{{[^,]+}} : f32
// CHECK: %[[FIRST:.+]] = halide.update %sums
// CHECK: halide.update %[[FIRST]]
// CHECK: math.tanh
// CHECK-LABEL: func @cell(
// CHECK-COUNT-1: halide.call
// CHECK-NEXT: return
func.func @cell(%x: !t, %w: !t, %h: !t, %r: !t, %b: !t) -> !t {
  %0 = linalg.matmul ins(%x, %w : !t, !t) outs(%b : !t) -> !t
  %1 = linalg.matmul ins(%h, %r : !t, !t) outs(%0 : !t) -> !t
  %2 = linalg.tanh ins(%1 : !t) outs(%b : !t) -> !t
  return %2 : !t
}

// -----

// A slice and a transpose become indexes, and an insertion becomes the store.
// CHECK-LABEL: halide.kernel @map0(
// CHECK-SAME: %[[X:[^:]+]]: memref<4x9xf32>, %[[T:[^:]+]]: index, %[[Y:[^:]+]]: memref<?x6x4xf32>)
// CHECK: halide.load %[[X]][%x, %y + 2]
// CHECK: halide.store %output, %[[Y]][%[[T]], %y, %x]
// CHECK-LABEL: func @views(
// CHECK-NOT: tensor.
func.func @views(%x: tensor<4x9xf32>, %y: tensor<?x6x4xf32>, %t: index) -> tensor<?x6x4xf32> {
  %e = tensor.empty() : tensor<6x4xf32>
  %0 = tensor.extract_slice %x[0, 2] [4, 6] [1, 1] : tensor<4x9xf32> to tensor<4x6xf32>
  %1 = linalg.transpose ins(%0 : tensor<4x6xf32>) outs(%e : tensor<6x4xf32>) permutation = [1, 0]
  %2 = linalg.exp ins(%1 : tensor<6x4xf32>) outs(%e : tensor<6x4xf32>) -> tensor<6x4xf32>
  %3 = tensor.insert_slice %2 into %y[%t, 0, 0] [1, 6, 4] [1, 1, 1] : tensor<6x4xf32> into tensor<?x6x4xf32>
  return %3 : tensor<?x6x4xf32>
}

// -----

!t = tensor<8x8xf32>

// A product reads all of its input, so that is stored. Equal kernels are shared.
// CHECK-LABEL: halide.kernel @reduce0(
// CHECK-NOT: halide.kernel
// CHECK-COUNT-2: halide.call @reduce0
func.func @layers(%x: !t, %w: !t, %v: !t, %b: !t) -> !t {
  %0 = linalg.matmul ins(%x, %w : !t, !t) outs(%b : !t) -> !t
  %1 = linalg.matmul ins(%0, %v : !t, !t) outs(%b : !t) -> !t
  return %1 : !t
}

// -----

!t = tensor<8x8xf32>

// One of the two reads is at another point.
// CHECK-LABEL: func @symmetric(
// CHECK-COUNT-2: halide.call
func.func @symmetric(%x: !t) -> !t {
  %0 = linalg.exp ins(%x : !t) outs(%x : !t) -> !t
  %1 = linalg.transpose ins(%0 : !t) outs(%x : !t) permutation = [1, 0]
  %2 = linalg.add ins(%0, %1 : !t, !t) outs(%x : !t) -> !t
  return %2 : !t
}

// -----

// Halide has no cube root.
// CHECK-LABEL: func @host(
// CHECK: linalg.generic
func.func @host(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.map { math.cbrt } ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>)
  return %0 : tensor<8xf32>
}

// -----

!t = tensor<8xbf16>

// Each op on 16-bit floats is done in float32, and rounded.
// CHECK-LABEL: halide.kernel @map0(
// CHECK: %[[A:.+]] = arith.extf %{{.+}} : bf16 to f32
// CHECK: %[[SUM:.+]] = arith.addf %[[A]], %{{.+}} : f32
// CHECK: arith.truncf %[[SUM]] : f32 to bf16
func.func @short_floats(%a: !t, %b: !t) -> !t {
  %0 = linalg.add ins(%a, %b : !t, !t) outs(%a : !t) -> !t
  return %0 : !t
}
