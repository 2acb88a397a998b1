// RUN: mx-compile %s --target=avx512 --emit=kernels | FileCheck %s
// RUN: mx-compile %s --target=avx512 --emit=asm | FileCheck %s --check-prefix=ASM
// RUN: sed "s/1024/512/g; s/256/128/g" %s > %t.mlir
// RUN: mx-compile %t.mlir --target=avx512 --emit=kernels | FileCheck %s --check-prefix=SMALL

// Weights of 1 MiB do not stay in the second cache. Each of two tiles fetches
// half of the lines that an iteration reads: four, or eight where it is unrolled.
// CHECK: halide.distribute rows %y panels %x by 16
// CHECK: halide.split {{.+}} "k2" into "k2o", "k2i" by 2
// CHECK: halide.prefetch_panel {{.+}} by 512 lines 2
// CHECK: halide.prefetch_panel {{.+}} by 16384 lines 4
// ASM-NOT: prefetchnta
// ASM: prefetcht0
func.func @main(%x: tensor<9x12x8xf32>, %w: tensor<1024x8xf32>, %r: tensor<1024x256xf32>) -> tensor<12x256xf32> {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<9x12x8xf32>, tensor<1024x8xf32>, tensor<1024x256xf32>)
      -> (tensor<9x12x256xf32>, tensor<12x256xf32>, tensor<12x256xf32>)
  return %h : tensor<12x256xf32>
}

// With half the units, they do.
// SMALL: halide.distribute rows %y panels
// SMALL-NOT: halide.prefetch_panel
