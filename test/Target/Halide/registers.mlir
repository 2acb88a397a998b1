// RUN: mx-compile %s --emit=llvm --target=avx512 | FileCheck %s

// Halide's descriptors of buffers become registers: only the sums are in memory.
// LLVM knows which loop is the long one, so it does not spill them there.
// CHECK-LABEL: define internal {{.*}} @reduce0.launch(
// CHECK-NOT: alloca {{.*}}i64
// CHECK: alloca {{.*}}float
// CHECK-NOT: alloca {{.*}}i64
// CHECK: {{^}}}
// CHECK: !"branch_weights", i32 {{1, i32 76|76, i32 1}}}
func.func @main(%x: tensor<6x77xf32>, %w: tensor<77x64xf32>, %c: tensor<6x64xf32>) -> tensor<6x64xf32> {
  %0 = linalg.matmul ins(%x, %w : tensor<6x77xf32>, tensor<77x64xf32>) outs(%c : tensor<6x64xf32>) -> tensor<6x64xf32>
  return %0 : tensor<6x64xf32>
}
