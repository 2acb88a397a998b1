// RUN: mx-opt %s --set-target=target=avx2 --convert-linalg-to-halide=schedule=false -o %t.mlir
// RUN: FileCheck %s --check-prefix=BARE < %t.mlir
// RUN: mx-opt %t.mlir --schedule-kernels | FileCheck %s
// RUN: mx-compile %s --target=avx2 --remarks='tile|fusion' --emit=kernels -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: not mx-translate --emit-halide %t.mlir 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: not mx-opt %s --set-target=target=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// BARE: module attributes {mx.target = "avx2"}
// BARE-NOT: halide.schedule
// CHECK-COUNT-4: halide.schedule
// REFUSED: needs a schedule; run --schedule-kernels
// UNKNOWN: z80

// WHY-DAG: in 'product': {{.*}}one kernel computes 1 op, and ends because a reduction reads its result
// WHY-DAG: in 'product': {{.*}}a product in tiles of {{[0-9]+}} by {{[0-9]+}} vectors of 8
// WHY-DAG: in 'sum': {{.*}}a reduction with 8 partial results
// WHY-DAG: in 'transposition': {{.*}}a transposition in tiles
// WHY-DAG: in 'map': {{.*}}a map in vectors of 8
!t = tensor<72x72xf32>
!v = tensor<72xf32>
func.func @main(%x: !t, %w: !t, %v: !v) -> (!v, !t, !v) {
  %0 = linalg.matmul ins(%x, %w : !t, !t) outs(%x : !t) -> !t loc("product")
  %1 = linalg.reduce { arith.addf } ins(%0 : !t) outs(%v : !v) dimensions = [1] loc("sum")
  %2 = linalg.transpose ins(%x : !t) outs(%w : !t) permutation = [1, 0] loc("transposition")
  %3 = linalg.exp ins(%v : !v) outs(%v : !v) -> !v loc("map")
  return %1, %2, %3 : !v, !t, !v
}
