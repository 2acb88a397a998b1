// RUN: mx-compile %s --emit=llvm --target=avx512 | FileCheck %s

// Four rows make 393,216 operations. They are worth two threads, and not seven.
// CHECK: @mxrt_parallel({{.*}}, i64 2)
func.func @main(%x: tensor<4x96xf32>, %w: tensor<96x512xf32>, %c: tensor<4x512xf32>) -> tensor<4x512xf32> {
  %0 = linalg.matmul ins(%x, %w : tensor<4x96xf32>, tensor<96x512xf32>) outs(%c : tensor<4x512xf32>) -> tensor<4x512xf32>
  return %0 : tensor<4x512xf32>
}
