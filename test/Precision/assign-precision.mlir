// RUN: mx-opt %s --assign-precision="precision=int8 nodes=enc*=f16,enc/2=f32" \
// RUN:   | tee %t | FileCheck %s --check-prefix=STORED
// RUN: mx-opt %t --linalg-generalize-named-ops \
// RUN:   | mx-opt --reduce-precision=target=avx512-vnni | FileCheck %s
// RUN: mx-opt %s --linalg-generalize-named-ops \
// RUN:   --switch-precision="precisions=f16 target=avx2" \
// RUN:   | FileCheck %s --check-prefix=SWITCHED
// RUN: not mx-opt %s --assign-precision=nodes=tail=f16 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not mx-opt %s --assign-precision=nodes=head=f8 2>&1 | FileCheck %s --check-prefix=WRONG
// RUN: sed 's/"f16"/"f8"/' %t | not mx-opt --cse 2>&1 | FileCheck %s --check-prefix=FILE

// UNKNOWN: cannot assign 'tail=f16': no node of that name
// WRONG:   cannot assign 'head=f8': expected NODE=PRECISION
// FILE:    "f8" is not a precision

// STORED: module attributes {mx.precision = "int8"}
// STORED: linalg.matmul {mx.precision = "f16"}
// STORED: linalg.matmul {mx.precision = "f32"}
// STORED: linalg.matmul ins

// CHECK: ins({{.+}} : tensor<128x128xf32>, tensor<128x128xf16>)
// CHECK: ins({{.+}} : tensor<128x128xf32>, tensor<128x128xf32>)
// CHECK: ins({{.+}} : tensor<128x32x4xi8>, tensor<128x32x4xi8>)

// SWITCHED:      products = {"enc/1" = "0 f32", "enc/2" = "1 f32", head = "2 f32"}
// SWITCHED:      %[[ALL:[^:]+]]: tensor<3xi8> {mx.name = "mx.precisions"}
// SWITCHED:      %[[FIRST:.+]] = tensor.extract %[[ALL]]
// SWITCHED:      %[[IS_F16:.+]] = arith.cmpi eq, %[[FIRST]]
// SWITCHED:      scf.if %[[IS_F16]]
// SWITCHED:        tensor<128x128xf32>, tensor<128x128xf16>)
// SWITCHED:      } else {
// SWITCHED-NEXT:   tensor<128x128xf32>, tensor<128x128xf32>)

!reals = tensor<128x128xf32>

func.func @main(%x: !reals) -> !reals {
  %w = arith.constant dense<0.3> : !reals
  %a = linalg.matmul ins(%x, %w : !reals, !reals) outs(%x : !reals) -> !reals loc("enc/1")
  %b = linalg.matmul ins(%a, %w : !reals, !reals) outs(%x : !reals) -> !reals loc("enc/2")
  %c = linalg.matmul ins(%b, %w : !reals, !reals) outs(%x : !reals) -> !reals loc("head")
  return %c : !reals
}
