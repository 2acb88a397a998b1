// RUN: mx-compile %s --precision=f16 --remarks=precision --emit=optimized -o /dev/null 2>&1 | FileCheck %s

// A node has a name where an op in a file has a line.
// CHECK: {{^}}mx-compile: remark: in '/head/Gemm': {{.*}}a product is narrowed
// CHECK-NEXT: remarks.mlir:[[@LINE+5]]:8: remark: {{.*}}a product is narrowed
!t = tensor<128x128xf32>
func.func @main(%x: !t) -> !t {
  %w = arith.constant dense<0.3> : !t
  %y = linalg.matmul ins(%x, %w : !t, !t) outs(%x : !t) -> !t loc("/head/Gemm")
  %z = linalg.matmul ins(%y, %w : !t, !t) outs(%x : !t) -> !t
  return %z : !t
}
