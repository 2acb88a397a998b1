// RUN: mx-opt %s --convert-lstm-to-linalg --optimize-tensors=target=avx512 --convert-linalg-to-halide=target=avx512 > %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: mx-opt %t.mlir --convert-tensor-to-host --canonicalize --cse --loop-invariant-code-motion --plan-memory | FileCheck %s --check-prefix=LOOP
// RUN: mx-compile %s --emit=kernels --target=neon | FileCheck %s --check-prefix=NEON
// RUN: mx-compile %s --emit=kernels --target=avx512 --tile-rows=2 | FileCheck %s --check-prefix=ROWS
// RUN: mx-compile %s --emit=kernels --target=avx512 --intermediates=inline | FileCheck %s --check-prefix=INLINE
// RUN: mx-compile %s --emit=kernels --target=avx512 --intermediates=root | FileCheck %s --check-prefix=ROOT
// RUN: not mx-compile %s --emit=kernels --tile-rows=99 2>&1 | FileCheck %s --check-prefix=TALL

// The four gates of 16 units are in registers together. 11 rows are tiles of 6
// and 5, and the last vector hangs over the 40 units.
// CHECK: halide.func "sums" = {{.*}} : f32, f32, f32, f32
// The new cell is computed for the whole tile before its tanh.
// CHECK: halide.func "inner"
// CHECK: math.tanh
// CHECK: halide.distribute rows %y panels %x by 16
// CHECK: halide.schedule height 6
// CHECK: halide.split %output "x" into "xo", "xt" by 16 Predicate
// CHECK: halide.compute_at %sums "yo" of %output
// CHECK: halide.compute_at %inner "yo" of %output
// CHECK: halide.bound_storage %inner "x" to 16
// CHECK: halide.schedule height 5
// CHECK: scf.for
// CHECK: halide.call {{.*}} backwards
// CHECK-NOT: halide.call

// A step neither allocates nor copies.
// LOOP: scf.for
// LOOP-NOT: host.{{alloc|reserve|copy}}
// LOOP: halide.call
// LOOP-NOT: host.{{alloc|reserve|copy}}
// LOOP: scf.yield

// NEON: %x floordiv 4
// ROWS: halide.schedule height 2
// INLINE: halide.distribute rows %y panels
// INLINE-NEXT: halide.schedule {
// ROOT: scf.for
// ROOT-COUNT-9: halide.call
// TALL: a tile cannot have more rows than

func.func @main(%x: tensor<9x11x3xf32>, %w: tensor<160x3xf32>, %r: tensor<160x40xf32>) -> tensor<9x11x40xf32> {
  %y, %h, %c = lstm.sequence %x weights(%w, %r)
      : (tensor<9x11x3xf32>, tensor<160x3xf32>, tensor<160x40xf32>)
      -> (tensor<9x11x40xf32>, tensor<11x40xf32>, tensor<11x40xf32>)
  return %y : tensor<9x11x40xf32>
}
