// RUN: mx-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{is distributed, and so needs a schedule}}
halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.distribute rows %x
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
  // expected-error @below {{repeats a height}}
  halide.schedule { halide.unroll %f "x" }
}

// -----

// expected-error @below {{needs a schedule of height 4}}
halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.distribute rows %x
  halide.schedule height 5 { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
  // expected-error @below {{needs both panels and their width}}
  halide.distribute rows %x share_panels
}

// -----

// expected-error @below {{needs one store for each element}}
halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  // expected-error @below {{needs indexes that are linear}}
  halide.store %f, %out[%x mod 4] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  // expected-error @below {{needs one affine index for each dimension}}
  %0 = halide.load %in[%x, 0] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  // expected-error @below {{has no Halide expression}}
  %1 = math.cbrt %0 : f32
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  // expected-error @below {{repeats a name}}
  %y = halide.var "x" [2]
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  // expected-error @below {{that is an identifier}}
  %y = halide.var "y; exit(1)" [2]
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %g = halide.func "g" = %0 : f32
  %c4 = arith.constant 4 : index
  %k = halide.rvar "k" [%c4]
  // expected-error @below {{must use one of its rvars}}
  %u = halide.update %g over(%k) = %0 : f32
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %g = halide.func "g" = %0 : f32
  // expected-error @below {{does not match the elements of its func}}
  %1 = halide.ref %g : i32
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  // expected-error @below {{must name a var}}
  halide.schedule { halide.align_min %f "q" by 4 }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}
func.func @main(%x: tensor<9xf32>, %n: index) {
  // expected-error @below {{does not match the kernel's arguments}}
  %0 = halide.call @k ins(%x : tensor<9xf32>) outs(%x : tensor<9xf32>) flops %n -> tensor<9xf32>
  return
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  halide.schedule { halide.unroll %f "x" }
}
func.func @main(%x: tensor<9xf32>, %n: index) {
  // expected-error @below {{names no kernel}}
  %0 = halide.call @main outs(%x : tensor<9xf32>) flops %n -> tensor<9xf32>
  return
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<8xf32>) {
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%x] : memref<8xf32>
  // expected-error @below {{needs a distribution of rows and panels}}
  halide.schedule { halide.prefetch_panel %f, %in by 4 lines 1 : memref<8xf32> }
}

// -----

halide.kernel @k(%in: memref<8xf32>, %out: memref<2x8xf32>) {
  %y = halide.var "y" [2]
  %x = halide.var "x" [8]
  %0 = halide.load %in[%x] : memref<8xf32>
  %f = halide.func "f" = %0 : f32
  halide.store %f, %out[%y, %x] : memref<2x8xf32>
  halide.distribute rows %y panels %x by 4
  // expected-error @below {{must name an input that the kernel loads from}}
  halide.schedule { halide.prefetch_panel %f, %out by 4 lines 1 : memref<2x8xf32> }
}
