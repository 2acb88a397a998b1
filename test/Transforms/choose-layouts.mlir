// RUN: mx-opt %s --normalize-tensors --choose-layouts --mlir-print-local-scope | FileCheck %s

!x = tensor<1x8x66xf32>
!y = tensor<1x16x64xf32>

// The convolution starts a chain, which the map and the padding continue. The
// second convolution sums along the channels innermost.
// CHECK-LABEL: func @chain(
// CHECK: "reduction"]} {{.*}} outs(%{{.+}} : tensor<1x64x16xf32>)
// CHECK: outs(%{{.+}} : tensor<1x64x16xf32>)
// CHECK: math.tanh
// CHECK: tensor.pad {{.*}} low[0, 1, 0] high[0, 1, 0]
// CHECK: (d0, d4, d2 + d3)>, {{.*}} tensor<16x3x16xf32>) outs(%{{.+}} : tensor<1x64x16xf32>)
// CHECK: return %{{.+}} : tensor<1x16x64xf32>
func.func @chain(%x: !x, %u: tensor<16x8x3xf32>, %v: tensor<16x16x3xf32>, %b: !y) -> !y {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.conv_1d_ncw_fcw ins(%x, %u : !x, tensor<16x8x3xf32>) outs(%b : !y) -> !y
  %1 = linalg.tanh ins(%0 : !y) outs(%b : !y) -> !y
  %2 = tensor.pad %1 low[0, 0, 1] high[0, 0, 1] {
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %zero : f32
  } : !y to tensor<1x16x66xf32>
  %3 = linalg.conv_1d_ncw_fcw ins(%2, %v : tensor<1x16x66xf32>, tensor<16x16x3xf32>) outs(%b : !y) -> !y
  return %3 : !y
}

// CHECK-LABEL: func @short_frame(
// CHECK-NOT: tensor<1x4x16xf32>
func.func @short_frame(%x: tensor<1x8x6xf32>, %u: tensor<16x8x3xf32>, %b: tensor<1x16x4xf32>) -> tensor<1x16x4xf32> {
  %0 = linalg.conv_1d_ncw_fcw ins(%x, %u : tensor<1x8x6xf32>, tensor<16x8x3xf32>) outs(%b : tensor<1x16x4xf32>) -> tensor<1x16x4xf32>
  return %0 : tensor<1x16x4xf32>
}

// A gather that takes whole pixels continues the chain.
// CHECK-LABEL: func @gather(
// CHECK: outs(%{{.+}} : tensor<1x128x16xf32>)
// CHECK: tensor.extract {{.*}} : tensor<1x64x16xf32>
func.func @gather(%x: !x, %u: tensor<16x8x3xf32>, %b: !y) -> tensor<1x16x128xf32> {
  %two = arith.constant 2 : index
  %0 = linalg.conv_1d_ncw_fcw ins(%x, %u : !x, tensor<16x8x3xf32>) outs(%b : !y) -> !y
  %1 = tensor.generate {
  ^bb0(%i: index, %j: index, %k: index):
    %half = arith.divui %k, %two : index
    %element = tensor.extract %0[%i, %j, %half] : !y
    tensor.yield %element : f32
  } : tensor<1x16x128xf32>
  return %1 : tensor<1x16x128xf32>
}
