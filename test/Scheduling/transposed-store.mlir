// RUN: mx-opt %s --set-target=target=avx2 --convert-linalg-to-halide | FileCheck %s

// The sum with %r runs along the channels, and only the stores along the rows.
// CHECK:      %[[INNER:.+]] = halide.func "inner"
// CHECK-NEXT: %[[READ:.+]] = halide.ref %[[INNER]]
// CHECK-NEXT: %[[OUTPUT:.+]] = halide.func "output" = %[[READ]]
// CHECK:      halide.vectorize %[[OUTPUT]] "xi"
// CHECK:      halide.vectorize %[[INNER]] "yi"
!rows = tensor<96x32xf32>
!channels = tensor<32x96xf32>
func.func @main(%x: tensor<96x64xf32>, %w: tensor<64x32xf32>, %b: !rows, %r: !rows) -> !channels {
  %0 = linalg.matmul ins(%x, %w : tensor<96x64xf32>, tensor<64x32xf32>) outs(%b : !rows) -> !rows
  %e = tensor.empty() : !channels
  %1 = linalg.generic {
      indexing_maps = [affine_map<(c, i) -> (i, c)>, affine_map<(c, i) -> (i, c)>, affine_map<(c, i) -> (c, i)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%0, %r : !rows, !rows) outs(%e : !channels) {
  ^bb0(%sum: f32, %residual: f32, %out: f32):
    %both = arith.addf %sum, %residual : f32
    linalg.yield %both : f32
  } -> !channels
  return %1 : !channels
}
