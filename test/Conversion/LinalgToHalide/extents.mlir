// RUN: mx-compile %s --emit=kernels --target=avx512 | FileCheck %s

// The hoisted product has whole tiles, and the step after it a low batch. Only
// the plain step needs every height.
// CHECK: halide.kernel @reduce
// CHECK-NEXT: halide.var "y" {multiple_of = 6
// CHECK: halide.schedule height 6
// CHECK-NOT: halide.schedule
// CHECK: halide.kernel @reduce
// CHECK-NEXT: halide.var "y" {at_most = 3
// CHECK-COUNT-3: halide.schedule
// CHECK-NOT: halide.schedule
// CHECK: halide.kernel @reduce
// CHECK-NEXT: halide.var "y"{{$}}
// CHECK-COUNT-6: halide.schedule
func.func @main(%x: tensor<?x?x64xf32>, %w: tensor<256x64xf32>, %r: tensor<256x64xf32>) -> tensor<?x64xf32> {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<?x?x64xf32>, tensor<256x64xf32>, tensor<256x64xf32>)
      -> (tensor<?x?x64xf32>, tensor<?x64xf32>, tensor<?x64xf32>)
  return %h : tensor<?x64xf32>
}
