// RUN: mx-opt %s --normalize-tensors --merge-contractions=target=avx512 | FileCheck %s --check-prefixes=CHECK,MANY
// RUN: mx-opt %s --normalize-tensors --merge-contractions=target=avx2 | FileCheck %s --check-prefixes=CHECK,FEW

!t = tensor<8x8xf32>

// CHECK-LABEL: func @siblings(
// MANY: %{{.+}}:4 = linalg.generic
// FEW-COUNT-2: %{{.+}}:2 = linalg.generic
// CHECK-NOT: linalg.generic
func.func @siblings(%x: !t, %u: !t, %v: !t, %w: !t, %z: !t, %b: !t) -> (!t, !t, !t, !t) {
  %0 = linalg.matmul ins(%x, %u : !t, !t) outs(%b : !t) -> !t
  %1 = linalg.matmul ins(%x, %v : !t, !t) outs(%b : !t) -> !t
  %2 = linalg.matmul ins(%x, %w : !t, !t) outs(%b : !t) -> !t
  %3 = linalg.matmul ins(%x, %z : !t, !t) outs(%b : !t) -> !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}

// CHECK-LABEL: func @dependent(
// CHECK-COUNT-2: %{{[0-9]+}} = linalg.generic
func.func @dependent(%x: !t, %w: !t, %b: !t) -> !t {
  %0 = linalg.matmul ins(%x, %w : !t, !t) outs(%b : !t) -> !t
  %1 = linalg.matmul ins(%x, %0 : !t, !t) outs(%b : !t) -> !t
  return %1 : !t
}
