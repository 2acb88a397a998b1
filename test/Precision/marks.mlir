// RUN: mx-opt %s --keep-precision=nodes=head --linalg-generalize-named-ops \
// RUN:   --reduce-precision=precision=f16 | FileCheck %s
// RUN: not mx-opt %s --keep-precision=nodes=tail 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: cannot keep 'tail' in float32: no node of that name

!reals = tensor<128x128xf32>
!integers = tensor<128x128xi32>

// CHECK-LABEL: func @kept(
// CHECK:       ins(%arg0, %{{.+}} : tensor<128x128xf32>, tensor<128x128xf16>)
// CHECK:       ins({{.+}} : tensor<128x128xf32>, tensor<128x128xf32>)
func.func @kept(%x: !reals) -> !reals {
  %w = arith.constant dense<0.3> : !reals loc("tail")
  %y = linalg.matmul ins(%x, %w : !reals, !reals) outs(%x : !reals) -> !reals loc("body")
  %z = linalg.matmul ins(%y, %w : !reals, !reals) outs(%x : !reals) -> !reals loc("head")
  return %z : !reals
}

// CHECK-LABEL: func @quantized(
// CHECK:       ins({{.+}}, tensor<{{.+}}xi8>)
func.func @quantized(%x: !integers) -> !integers {
  %w = arith.constant dense<200> : !integers
  %y = linalg.matmul ins(%x, %w : !integers, !integers) outs(%x : !integers) -> !integers
       loc(fused<"mx.quantized">["a"])
  return %y : !integers
}

// Nothing is known of the range of the other node's integers.
// CHECK-LABEL: func @partly_quantized(
// CHECK-NOT:   i8
func.func @partly_quantized(%x: !integers) -> !integers {
  %w = arith.constant dense<200> : !integers
  %y = linalg.matmul ins(%x, %w : !integers, !integers) outs(%x : !integers) -> !integers
       loc(fused[fused<"mx.quantized">["a"], "b"])
  return %y : !integers
}
