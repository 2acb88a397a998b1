// RUN: mx-opt %s --normalize-tensors --apply-winograd | FileCheck %s

!x = tensor<1x66x128xf32>
!w = tensor<3x128x128xf32>
!y = tensor<1x64x128xf32>

// 64 outputs are 16 tiles of 6 products.
// CHECK-LABEL: func @wide(
// CHECK: "reduction"]} ins(%{{.+}} : tensor<6x1x16x1x128xf32>, tensor<6x1x1x128x128xf32>) outs(%{{.+}} : tensor<6x1x16x128xf32>)
// CHECK-NOT: "reduction"
func.func @wide(%x: !x, %b: !y) -> !y {
  %w = arith.constant dense<0.5> : !w
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !y) -> !y
  return %0 : !y
}

// CHECK-LABEL: func @fed_weights(
// CHECK-NOT: tensor<6x
func.func @fed_weights(%x: !x, %w: !w, %b: !y) -> !y {
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !y) -> !y
  return %0 : !y
}

// CHECK-LABEL: func @stream(
// CHECK-NOT: tensor<6x
func.func @stream(%x: !x, %b: !y {mx.state = "output_0"}) -> !y {
  %w = arith.constant dense<0.5> : !w
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !y) -> !y
  return %0 : !y
}
