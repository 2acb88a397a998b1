// RUN: mx-opt %s --normalize-tensors --pack-weights=target=avx512 --mlir-print-local-scope | FileCheck %s
// RUN: not mx-opt %s --pack-weights=target=z80 2>&1 | FileCheck %s --check-prefix=TARGET

// TARGET: error: {{.*}}z80

// 40 columns fill three blocks of 16 lanes.
// CHECK-LABEL: func @constant(
// CHECK: tensor.pad {{.*}} high[0, 8]
// CHECK: linalg.generic {{.*}} (d1 floordiv 16, d2, 0, d1 mod 16){{.*}} tensor<3x7x1x16xf32>)
func.func @constant(%x: tensor<2x7xf32>, %b: tensor<2x40xf32>) -> tensor<2x40xf32> {
  %w = arith.constant dense<1.0> : tensor<7x40xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<2x7xf32>, tensor<7x40xf32>) outs(%b : tensor<2x40xf32>) -> tensor<2x40xf32>
  return %0 : tensor<2x40xf32>
}

// Packing at run time would cost more than the one use.
// CHECK-LABEL: func @used_once(
// CHECK-NOT: floordiv
func.func @used_once(%x: tensor<1x7xf32>, %w: tensor<7x40xf32>, %b: tensor<1x40xf32>) -> tensor<1x40xf32> {
  %0 = linalg.matmul ins(%x, %w : tensor<1x7xf32>, tensor<7x40xf32>) outs(%b : tensor<1x40xf32>) -> tensor<1x40xf32>
  return %0 : tensor<1x40xf32>
}

// Open columns become whole tiles of two vectors.
// CHECK-LABEL: func @open_columns(
// CHECK: %[[WIDTH:.+]] = arith.muli %{{.+}}, %c32
// CHECK: tensor.empty(%[[WIDTH]]) : tensor<8x?xf32>
// CHECK: tensor.extract_slice
func.func @open_columns(%q: tensor<?x8xf32>, %k: tensor<8x?xf32>, %n: index) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %b = tensor.splat %zero[%n, %n] : tensor<?x?xf32>
  %0 = linalg.matmul ins(%q, %k : tensor<?x8xf32>, tensor<8x?xf32>) outs(%b : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
