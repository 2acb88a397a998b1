module attributes {mx.metadata = {custom = {}, description = "", domain = "", graph_description = "", graph_name = "stream", producer_name = "", version = 0 : i64}} {
  halide.kernel @reduce0(%arg0: memref<?x?x3xf32>, %arg1: index, %arg2: memref<3x3x3x4xf32>, %arg3: memref<?x9xf32>, %arg4: memref<3x9x2x4xf32>, %arg5: memref<?x9xf32>, %arg6: memref<?x9xf32>, %arg7: memref<?x9xf32>) {
    %y = halide.var "y"
    %x = halide.var "x" [9]
    %cst = arith.constant 0.000000e+00 : f32
    %sums = halide.func "sums" = %cst, %cst, %cst : f32, f32, f32
    %c3 = arith.constant 3 : index
    %k = halide.rvar "k" [%c3]
    %0:3 = halide.ref %sums : f32, f32, f32
    %1 = halide.load %arg0[%arg1, %y, %k] : memref<?x?x3xf32>
    %2 = halide.load %arg2[%x floordiv 4, %k, 0, %x mod 4] : memref<3x3x3x4xf32>
    %3 = halide.load %arg2[%x floordiv 4, %k, 1, %x mod 4] : memref<3x3x3x4xf32>
    %4 = halide.load %arg2[%x floordiv 4, %k, 2, %x mod 4] : memref<3x3x3x4xf32>
    %5 = arith.mulf %1, %2 : f32
    %6 = arith.addf %0#0, %5 : f32
    %7 = arith.mulf %1, %3 : f32
    %8 = arith.addf %0#1, %7 : f32
    %9 = arith.mulf %1, %4 : f32
    %10 = arith.addf %0#2, %9 : f32
    %11 = halide.update %sums over(%k) = %6, %8, %10 : f32, f32, f32
    %c9 = arith.constant 9 : index
    %k2 = halide.rvar "k2" [%c9]
    %12:3 = halide.ref %11 : f32, f32, f32
    %13 = halide.load %arg3[%y, %k2] : memref<?x9xf32>
    %14 = halide.load %arg4[%x floordiv 4, %k2, 0, %x mod 4] : memref<3x9x2x4xf32>
    %15 = halide.load %arg4[%x floordiv 4, %k2, 1, %x mod 4] : memref<3x9x2x4xf32>
    %16 = arith.mulf %13, %14 : f32
    %17 = arith.addf %12#0, %16 : f32
    %18 = arith.mulf %13, %15 : f32
    %19 = arith.addf %12#1, %18 : f32
    %20 = halide.update %11 over(%k2) = %17, %19, %12#2 : f32, f32, f32
    %21:3 = halide.ref %20 : f32, f32, f32
    %22 = arith.negf %21#0 : f32
    %23 = math.exp %22 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %24 = arith.addf %23, %cst_0 : f32
    %25 = arith.divf %cst_0, %24 : f32
    %26 = arith.negf %21#1 : f32
    %27 = math.exp %26 : f32
    %28 = arith.addf %27, %cst_0 : f32
    %29 = arith.divf %cst_0, %28 : f32
    %30 = halide.load %arg3[%y, %x] : memref<?x9xf32>
    %31 = arith.mulf %29, %30 : f32
    %output = halide.func "output" = %31, %21#2, %25 : f32, f32, f32
    halide.store %output, %arg5[%y, %x] : memref<?x9xf32>
    halide.store %output, %arg6[%y, %x] : memref<?x9xf32>
    halide.store %output, %arg7[%y, %x] : memref<?x9xf32>
    halide.distribute rows %y panels %x by 4
    halide.schedule height 4 {
      halide.align_min %output "x" by 4
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 4 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 4
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %11 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %11 ["xi", "xu", "y", "k"]
      halide.unroll %11 "k"
      halide.vectorize %11 "xi"
      halide.unroll %11 "xu"
      halide.unroll %11 "y"
      halide.split %20 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %20 ["xi", "xu", "y", "k2"]
      halide.vectorize %20 "xi"
      halide.unroll %20 "xu"
      halide.unroll %20 "y"
    }
    halide.schedule height 3 {
      halide.align_min %output "x" by 4
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 3 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 3
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %11 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %11 ["xi", "xu", "y", "k"]
      halide.unroll %11 "k"
      halide.vectorize %11 "xi"
      halide.unroll %11 "xu"
      halide.unroll %11 "y"
      halide.split %20 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %20 ["xi", "xu", "y", "k2"]
      halide.vectorize %20 "xi"
      halide.unroll %20 "xu"
      halide.unroll %20 "y"
    }
    halide.schedule height 2 {
      halide.align_min %output "x" by 4
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 2 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 2
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %11 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %11 ["xi", "xu", "y", "k"]
      halide.unroll %11 "k"
      halide.vectorize %11 "xi"
      halide.unroll %11 "xu"
      halide.unroll %11 "y"
      halide.split %20 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %20 ["xi", "xu", "y", "k2"]
      halide.vectorize %20 "xi"
      halide.unroll %20 "xu"
      halide.unroll %20 "y"
    }
    halide.schedule {
      halide.align_min %output "x" by 4
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 1 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 1
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %11 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %11 ["xi", "xu", "y", "k"]
      halide.unroll %11 "k"
      halide.vectorize %11 "xi"
      halide.unroll %11 "xu"
      halide.unroll %11 "y"
      halide.split %20 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %20 ["xi", "xu", "y", "k2"]
      halide.vectorize %20 "xi"
      halide.unroll %20 "xu"
      halide.unroll %20 "y"
    }
  }
  halide.kernel @reduce1(%arg0: memref<?x9xf32>, %arg1: memref<3x9x1x4xf32>, %arg2: memref<?x9xf32>, %arg3: memref<?x9xf32>, %arg4: memref<?x9xf32>, %arg5: index, %arg6: memref<?x?x9xf32>, %arg7: memref<?x9xf32>) {
    %y = halide.var "y"
    %x = halide.var "x" [9]
    %cst = arith.constant 0.000000e+00 : f32
    %sums = halide.func "sums" = %cst : f32
    %c9 = arith.constant 9 : index
    %k = halide.rvar "k" [%c9]
    %0 = halide.ref %sums : f32
    %1 = halide.load %arg0[%y, %k] : memref<?x9xf32>
    %2 = halide.load %arg1[%x floordiv 4, %k, 0, %x mod 4] : memref<3x9x1x4xf32>
    %3 = arith.mulf %1, %2 : f32
    %4 = arith.addf %0, %3 : f32
    %5 = halide.update %sums over(%k) = %4 : f32
    %6 = halide.ref %5 : f32
    %7 = halide.load %arg2[%y, %x] : memref<?x9xf32>
    %8 = arith.addf %6, %7 : f32
    %9 = math.tanh %8 : f32
    %10 = halide.load %arg3[%y, %x] : memref<?x9xf32>
    %11 = halide.load %arg4[%y, %x] : memref<?x9xf32>
    %cst_0 = arith.constant 1.000000e+00 : f32
    %12 = arith.subf %cst_0, %10 : f32
    %13 = arith.mulf %10, %11 : f32
    %14 = arith.mulf %12, %9 : f32
    %15 = arith.addf %13, %14 : f32
    %output = halide.func "output" = %15, %15 : f32, f32
    halide.store %output, %arg6[%arg5, %y, %x] : memref<?x?x9xf32>
    halide.store %output, %arg7[%y, %x] : memref<?x9xf32>
    halide.distribute rows %y
    halide.schedule height 4 {
      halide.bound %output "x" to 9
      halide.split %output "x" into "xo", "xt" by 12 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 4 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 12
      halide.bound_extent %sums "y" to 4
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule height 3 {
      halide.bound %output "x" to 9
      halide.split %output "x" into "xo", "xt" by 12 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 3 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 12
      halide.bound_extent %sums "y" to 3
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule height 2 {
      halide.bound %output "x" to 9
      halide.split %output "x" into "xo", "xt" by 12 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 2 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 12
      halide.bound_extent %sums "y" to 2
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule {
      halide.bound %output "x" to 9
      halide.split %output "x" into "xo", "xt" by 12 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 1 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 12
      halide.bound_extent %sums "y" to 1
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
  }
  halide.kernel @reduce2(%arg0: memref<?x?x9xf32>, %arg1: memref<1x9x1x4xf32>, %arg2: memref<?x?x2xf32>) {
    %z = halide.var "z"
    %y = halide.var "y"
    %x = halide.var "x" [2]
    %cst = arith.constant 0.000000e+00 : f32
    %sums = halide.func "sums" = %cst : f32
    %c9 = arith.constant 9 : index
    %k = halide.rvar "k" [%c9]
    %0 = halide.ref %sums : f32
    %1 = halide.load %arg0[%z, %y, %k] : memref<?x?x9xf32>
    %2 = halide.load %arg1[%x floordiv 4, %k, 0, %x mod 4] : memref<1x9x1x4xf32>
    %3 = arith.mulf %1, %2 : f32
    %4 = arith.addf %0, %3 : f32
    %5 = halide.update %sums over(%k) = %4 : f32
    %6 = halide.ref %5 : f32
    %output = halide.func "output" = %6 : f32
    halide.store %output, %arg2[%z, %y, %x] : memref<?x?x2xf32>
    halide.distribute rows %y
    halide.schedule height 6 {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 6 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "z", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 6
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule height 5 {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 5 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "z", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 5
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule height 4 {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 4 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "z", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 4
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule height 3 {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 3 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "z", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 3
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule height 2 {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 2 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "z", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 2
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
    halide.schedule {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xt" by 4 Predicate
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 1 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "z", "xo"]
      halide.vectorize %output "xi"
      halide.never_partition %output "xo"
      halide.never_partition %output "xu"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "x" to 4
      halide.bound_extent %sums "y" to 1
      halide.split %sums "x" into "xu", "xi" by 4 RoundUp
      halide.vectorize %sums "xi"
      halide.unroll %sums "xu"
      halide.unroll %sums "y"
      halide.split %5 "x" into "xu", "xi" by 4 RoundUp
      halide.reorder %5 ["xi", "xu", "y", "k"]
      halide.vectorize %5 "xi"
      halide.unroll %5 "xu"
      halide.unroll %5 "y"
    }
  }
  halide.kernel @reduce3(%arg0: memref<?x?x2xf32>, %arg1: memref<?x?xf32>) {
    %y = halide.var "y"
    %x = halide.var "x"
    %cst = arith.constant 0xFF800000 : f32
    %reduced = halide.func "reduced" = %cst : f32
    %c2 = arith.constant 2 : index
    %k = halide.rvar "k" [%c2]
    %0 = halide.ref %reduced : f32
    %1 = halide.load %arg0[%y, %x, %k] : memref<?x?x2xf32>
    %2 = arith.maximumf %0, %1 : f32
    %3 = halide.update %reduced over(%k) = %2 : f32
    %4 = halide.ref %3 : f32
    %output = halide.func "output" = %4 : f32
    halide.store %output, %arg1[%y, %x] : memref<?x?xf32>
    halide.distribute rows %y
    halide.schedule height 6 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 6 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %reduced "yo" of %output
      halide.bound_extent %reduced "y" to 6
      halide.split %reduced "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %reduced "xi"
      halide.unroll %reduced "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 5 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 5 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %reduced "yo" of %output
      halide.bound_extent %reduced "y" to 5
      halide.split %reduced "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %reduced "xi"
      halide.unroll %reduced "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 4 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 4 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %reduced "yo" of %output
      halide.bound_extent %reduced "y" to 4
      halide.split %reduced "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %reduced "xi"
      halide.unroll %reduced "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 3 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 3 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %reduced "yo" of %output
      halide.bound_extent %reduced "y" to 3
      halide.split %reduced "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %reduced "xi"
      halide.unroll %reduced "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 2 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 2 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %reduced "yo" of %output
      halide.bound_extent %reduced "y" to 2
      halide.split %reduced "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %reduced "xi"
      halide.unroll %reduced "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 1 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %reduced "yo" of %output
      halide.bound_extent %reduced "y" to 1
      halide.split %reduced "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %reduced "xi"
      halide.unroll %reduced "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
  }
  halide.kernel @map4(%arg0: memref<?x?x2xf32>, %arg1: memref<?x?xf32>, %arg2: memref<?x?x2xf32>) {
    %z = halide.var "z"
    %y = halide.var "y"
    %x = halide.var "x" [2]
    %0 = halide.load %arg0[%z, %y, %x] : memref<?x?x2xf32>
    %1 = halide.load %arg1[%z, %y] : memref<?x?xf32>
    %2 = arith.subf %0, %1 : f32
    %3 = math.exp %2 : f32
    %output = halide.func "output" = %3 : f32
    halide.store %output, %arg2[%z, %y, %x] : memref<?x?x2xf32>
    halide.distribute rows %z
    halide.schedule {
      halide.bound %output "x" to 2
      halide.split %output "y" into "yo", "yi" by 4 GuardWithIf
      halide.unroll %output "x"
      halide.reorder %output ["yi", "x", "yo"]
      halide.vectorize %output "yi"
    }
  }
  halide.kernel @reduce5(%arg0: memref<?x?x2xf32>, %arg1: memref<?x?xf32>) {
    %y = halide.var "y"
    %x = halide.var "x"
    %cst = arith.constant 0.000000e+00 : f32
    %sums = halide.func "sums" = %cst : f32
    %c2 = arith.constant 2 : index
    %k = halide.rvar "k" [%c2]
    %0 = halide.ref %sums : f32
    %1 = halide.load %arg0[%y, %x, %k] : memref<?x?x2xf32>
    %2 = arith.addf %0, %1 : f32
    %3 = halide.update %sums over(%k) = %2 : f32
    %4 = halide.ref %3 : f32
    %output = halide.func "output" = %4 : f32
    halide.store %output, %arg1[%y, %x] : memref<?x?xf32>
    halide.distribute rows %y
    halide.schedule height 6 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 6 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "y" to 6
      halide.split %sums "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %sums "xi"
      halide.unroll %sums "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 5 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 5 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "y" to 5
      halide.split %sums "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %sums "xi"
      halide.unroll %sums "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 4 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 4 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "y" to 4
      halide.split %sums "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %sums "xi"
      halide.unroll %sums "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 3 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 3 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "y" to 3
      halide.split %sums "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %sums "xi"
      halide.unroll %sums "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule height 2 {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 2 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "y" to 2
      halide.split %sums "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %sums "xi"
      halide.unroll %sums "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
    halide.schedule {
      halide.split %output "x" into "xo", "xt" by 4 GuardWithIf
      halide.split %output "xt" into "xu", "xi" by 4 RoundUp
      halide.split %output "y" into "yo", "yi" by 1 RoundUp
      halide.reorder %output ["xi", "xu", "yi", "yo", "xo"]
      halide.vectorize %output "xi"
      halide.compute_at %sums "yo" of %output
      halide.bound_extent %sums "y" to 1
      halide.split %sums "x" into "xu", "xi" by 4 GuardWithIf
      halide.vectorize %sums "xi"
      halide.unroll %sums "y"
      halide.split %3 "x" into "xu", "xi" by 4 GuardWithIf
      halide.reorder %3 ["xi", "xu", "y", "k"]
      halide.unroll %3 "k"
      halide.vectorize %3 "xi"
      halide.unroll %3 "y"
    }
  }
  halide.kernel @map6(%arg0: memref<?x?x2xf32>, %arg1: memref<?x?xf32>, %arg2: memref<?x?x2xf32>) {
    %z = halide.var "z"
    %y = halide.var "y"
    %x = halide.var "x" [2]
    %0 = halide.load %arg0[%z, %y, %x] : memref<?x?x2xf32>
    %1 = halide.load %arg1[%z, %y] : memref<?x?xf32>
    %2 = arith.divf %0, %1 : f32
    %output = halide.func "output" = %2 : f32
    halide.store %output, %arg2[%z, %y, %x] : memref<?x?x2xf32>
    halide.distribute rows %z
    halide.schedule {
      halide.bound %output "x" to 2
      halide.split %output "x" into "xo", "xi" by 2 RoundUp
      halide.vectorize %output "xi"
    }
  }
  func.func @main(%arg0: tensor<?x?x3xf32> {mx.declared_shape = ["T", "N", 3], mx.name = "x"}, %arg1: tensor<1x?x9xf32> {mx.declared_shape = [1, "N", 9], mx.name = "h", mx.state = "next", mx.state_sizes = [1, ["x", 1], 9]}) -> (tensor<?x?x2xf32> {mx.declared_shape = ["T", "N", 2], mx.name = "y"}, tensor<1x?x9xf32> {mx.declared_shape = [1, "N", 9], mx.name = "next"}) {
    %cst = arith.constant dense<[[[[0.196154445, -0.172017708, 0.000000e+00, 0.000000e+00]], [[-0.324590236, 0.174798653, 0.000000e+00, 0.000000e+00]], [[-0.137178048, -0.170104161, 0.000000e+00, 0.000000e+00]], [[0.443677753, -0.300701648, 0.000000e+00, 0.000000e+00]], [[0.0121736582, -0.475986809, 0.000000e+00, 0.000000e+00]], [[-0.336631894, 0.383418739, 0.000000e+00, 0.000000e+00]], [[0.289247543, 0.0568354912, 0.000000e+00, 0.000000e+00]], [[-0.277546614, 0.0577475838, 0.000000e+00, 0.000000e+00]], [[-0.487853467, 0.212993637, 0.000000e+00, 0.000000e+00]]]]> : tensor<1x9x1x4xf32>
    %cst_0 = arith.constant dense_resource<weights_e2cce22a> : tensor<3x9x1x4xf32>
    %cst_1 = arith.constant dense_resource<weights_92e687bb> : tensor<3x9x2x4xf32>
    %cst_2 = arith.constant dense_resource<weights_83a5fbf4> : tensor<3x3x3x4xf32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %dim = tensor.dim %arg1, %c1 : tensor<1x?x9xf32>
    %dim_3 = tensor.dim %arg0, %c1 : tensor<?x?x3xf32>
    %dim_4 = tensor.dim %arg0, %c0 : tensor<?x?x3xf32>
    %0 = arith.cmpi eq, %dim, %dim_3 : index
    cf.assert %0, "GRU node 'all': dimension 1 of initial_h must match the node's other inputs"
    %collapsed = tensor.collapse_shape %arg1 [[0, 1], [2]] : tensor<1x?x9xf32> into tensor<?x9xf32>
    cf.assert %0, "GRU 'all': dimension 0 of the hidden state does not match the other operands"
    %extracted_slice = tensor.extract_slice %collapsed[0, 0] [%dim_3, 9] [1, 1] : tensor<?x9xf32> to tensor<?x9xf32>
    %1 = tensor.empty(%dim_4, %dim_3) : tensor<?x?x9xf32>
    %2:2 = scf.for %arg2 = %c0 to %dim_4 step %c1 iter_args(%arg3 = %1, %arg4 = %extracted_slice) -> (tensor<?x?x9xf32>, tensor<?x9xf32>) {
      %25 = tensor.empty(%dim_3) : tensor<?x9xf32>
      %26 = tensor.empty(%dim_3) : tensor<?x9xf32>
      %27 = tensor.empty(%dim_3) : tensor<?x9xf32>
      %c63 = arith.constant 63 : index
      %c9 = arith.constant 9 : index
      %28 = arith.muli %dim_3, %c63 : index
      %29 = arith.muli %28, %c9 : index
      %30 = arith.index_cast %arg2 : index to i1
      %31:3 = halide.call @reduce0 ins(%arg0, %arg2, %cst_2, %arg4, %cst_1 : tensor<?x?x3xf32>, index, tensor<3x3x3x4xf32>, tensor<?x9xf32>, tensor<3x9x2x4xf32>) outs(%25, %26, %27 : tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>) extents(%dim_3) flops %29 backwards %30 -> tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>
      %32 = tensor.empty(%dim_3) : tensor<?x9xf32>
      %c23 = arith.constant 23 : index
      %c9_10 = arith.constant 9 : index
      %33 = arith.muli %dim_3, %c23 : index
      %34 = arith.muli %33, %c9_10 : index
      %35:2 = halide.call @reduce1 ins(%31#0, %cst_0, %31#1, %31#2, %arg4, %arg2 : tensor<?x9xf32>, tensor<3x9x1x4xf32>, tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>, index) outs(%arg3, %32 : tensor<?x?x9xf32>, tensor<?x9xf32>) extents(%dim_3) flops %34 -> tensor<?x?x9xf32>, tensor<?x9xf32>
      scf.yield %35#0, %35#1 : tensor<?x?x9xf32>, tensor<?x9xf32>
    }
    %expanded = tensor.expand_shape %2#1 [[0, 1], [2]] output_shape [1, %dim_3, 9] : tensor<?x9xf32> into tensor<1x?x9xf32>
    %3 = tensor.empty(%dim_4, %dim_3) : tensor<?x?x2xf32>
    %c18 = arith.constant 18 : index
    %c2 = arith.constant 2 : index
    %4 = arith.muli %dim_4, %c18 : index
    %5 = arith.muli %4, %dim_3 : index
    %6 = arith.muli %5, %c2 : index
    %7 = halide.call @reduce2 ins(%2#0, %cst : tensor<?x?x9xf32>, tensor<1x9x1x4xf32>) outs(%3 : tensor<?x?x2xf32>) extents(%dim_4, %dim_3) flops %6 -> tensor<?x?x2xf32>
    %8 = tensor.empty(%dim_4, %dim_3) : tensor<?x?xf32>
    %c2_5 = arith.constant 2 : index
    %9 = arith.muli %dim_4, %c2_5 : index
    %10 = arith.muli %9, %dim_3 : index
    %11 = halide.call @reduce3 ins(%7 : tensor<?x?x2xf32>) outs(%8 : tensor<?x?xf32>) extents(%dim_4, %dim_3) flops %10 -> tensor<?x?xf32>
    %12 = tensor.empty(%dim_4, %dim_3) : tensor<?x?x2xf32>
    %c2_6 = arith.constant 2 : index
    %c2_7 = arith.constant 2 : index
    %13 = arith.muli %dim_4, %c2_6 : index
    %14 = arith.muli %13, %dim_3 : index
    %15 = arith.muli %14, %c2_7 : index
    %16 = halide.call @map4 ins(%7, %11 : tensor<?x?x2xf32>, tensor<?x?xf32>) outs(%12 : tensor<?x?x2xf32>) extents(%dim_4, %dim_3) flops %15 -> tensor<?x?x2xf32>
    %17 = tensor.empty(%dim_4, %dim_3) : tensor<?x?xf32>
    %c2_8 = arith.constant 2 : index
    %18 = arith.muli %dim_4, %c2_8 : index
    %19 = arith.muli %18, %dim_3 : index
    %20 = halide.call @reduce5 ins(%16 : tensor<?x?x2xf32>) outs(%17 : tensor<?x?xf32>) extents(%dim_4, %dim_3) flops %19 -> tensor<?x?xf32>
    %21 = tensor.empty(%dim_4, %dim_3) : tensor<?x?x2xf32>
    %c2_9 = arith.constant 2 : index
    %22 = arith.muli %dim_4, %dim_3 : index
    %23 = arith.muli %22, %c2_9 : index
    %24 = halide.call @map6 ins(%16, %20 : tensor<?x?x2xf32>, tensor<?x?xf32>) outs(%21 : tensor<?x?x2xf32>) extents(%dim_4, %dim_3) flops %23 -> tensor<?x?x2xf32>
    return %24, %expanded : tensor<?x?x2xf32>, tensor<1x?x9xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights_e2cce22a: "0x08000000968399BC14F1FC3E78FA35BEF13E7A3E8987A03E34F88F3E17E1973E1429B43E72A2D23D06FE6CBCC0A18CBEF2DDB8BE0ED81E3E01759EBD25FF0CBE37AD503E47CFD33E784BC13EF710A9BDA067A43EE094DEBE008DD3BE849D293D34B2F63E9383AB3EBA6B553E8057C6BE5105B03E180BF2BD130C943E2792BEBD0F6E9BBD2CA432BE4530993E97D8FFBEC299F53E15AEF23E2FC3903DF516DE3EB3BA033D79F9703B87F3CFBEB8773C3E8861A03EBFC3813EF073DEBDACC6A53E2278FE3E88E2D33E9E3EDABE8829CB3E290819BE3767C3BC803DC3BCB3A3AA3DE16FA8BE3142BA3ED35992BD8468EBBE9AD9DDBDFD674E3E8B2F9CBD0190583EC58F813E850553BE3DBEB03D6D5D8D3D15EB78BDB809893EB12EC1BEDDE3A63EA100B53DDFCABEBE000000000000000000000000EC8C673E000000000000000000000000143261BE00000000000000000000000060679EBE00000000000000000000000095D4B93E000000000000000000000000DFEA833D00000000000000000000000026F87DBC000000000000000000000000A132CC3E0000000000000000000000002EF6D3BE000000000000000000000000",
      weights_92e687bb: "0x08000000FFE728BB4FD7DA3E2F0EA53E2E42EBBE64B036BCCF65FD3EDBADB83E956EA03D0E20F03C0694EF3E5EF0A3BC08936D3EDFF2F33E4C793CBEFC7581BE069B9CBE8152923E6A78F8BE6B0689BE853CEA3D65278D3E8673A2BE88AEB7BE9C2CD53CEAC8AEBD092FBA3E17909A3E187AF1BEE5BA43BE399CC23EB2242E3E2FFABF3C761C703E325FF63EF2D8D83E267B603EE8AF6BBE6DEA9F3EF6C45B3E0777D2BED735583E7417EA3E8C7B6FBEEFCFF7BEE4EAB93E33EB2B3E0A78AABE31C1F63EED36DD3E34D5B3BEAF791F3D2712843EB23AC33E31B5EA3E12E6D5BDDB37923D8D27C5BE67FCF13E027C6ABDF709513C576A2F3C43F7D93E0B0DD23EFAB7FCBEF0826A3EA2A5C73E4DAEDC3E8CB3DB3EF1701FBEDB347E3E5F7F7B3DAD988B3E6F2ADEBE72B7C63E6763B2BD8277BFBD3EDFF43E0C00DBBE5C3EBF3EA449093E23C1AE3ED85A8CBEC0E0A23E24E6D13EC70DB83DC0F8E3B767EAE2BC6FAD60BBCFDADDBE5E3AC0BEE98A013E23F3E9BE61A538BEB1F4793E2F43D33E0A44ACBE346D1FBED2BF58BE3A0CEB3EC239A53EFDFE9FBE8942A5BE4A26883E2EE7313E8ABF8EBD4A61B03DDABA05BE224BADBDD2AA303E453DE5BD58A5D43EA6593ABEB09FEE3E018E5D3D2B7F573D11DCA83EE21A9CBE29CCDFBE08C5BEBEE4F0573ED1E67E3D69929E3E555BC03D3CE7FABED41A9F3D504D673EF655DABE736222BD33EC76BEA2B5773D3A53B23E57310ABEC662D13D1610D3BE33FEDBBEBBC5F43B154384BE1CA858BE7E84B5BECEBDD7BEB8C2EC3E29DAD6BD78DABC3E114F943EFF461C3E000000000000000000000000AA83D0BE0000000000000000000000001A9467BE000000000000000000000000234CA13D00000000000000000000000006844F3E00000000000000000000000005049BBE000000000000000000000000F139E33E0000000000000000000000001AC49D3E000000000000000000000000D411BFBE0000000000000000000000001EBF36BC00000000000000000000000039C4BA3E0000000000000000000000004636FA3E000000000000000000000000EA8DE1BE0000000000000000000000004155A2BE000000000000000000000000972EF4BD000000000000000000000000D810ED3E0000000000000000000000009ED28FBD000000000000000000000000CC119A3E000000000000000000000000",
      weights_83a5fbf4: "0x08000000AF3F0C3EB189F7BEDC63DA3DD0C1DE3E0D30F63E2EF8403ED7CD623ED01268BCEED027BED1B7973E537AC3BD4E85A43D08BD6BBEF564A03E25016B3E8FB7A13EB8FE3D3E2A7DE3BDDEB3CF3CF36AC73E920EB3BE44E989BE805C9ABE9A224EBE8505EBBEB354D33E1EB0323D0F99FEBEFF111A3EA2D4BABEF44F42BEF43ADE3EF3684BBD775DE5BED188D1BE6D1F303EB1FDB63E7710A6BE53184DBEF15DC0BE239E11BE6020C13D0AD2C73EF1FBD4BE1DD999BE86FCC9BE163774BDBC2199BDDFCDEEBE96F2B93E2A569EBD2BB82E3E3B7E923D9AFA25BE00B28BBE5550AA3EA65CE23EED34043E16C0E83E7832F63DCC2A6B3E3ED3293D1680F1BED9B8163EDF6736BEDCF6DDBD8B49FC3D8DFE923E8F200ABE00B4DA3E9A7EDAB84A7DFD3E084FEC3D0000000000000000000000005E7185BE000000000000000000000000F2DBE53E000000000000000000000000763AEEBD0000000000000000000000008BC2C03E000000000000000000000000B5A723BD0000000000000000000000004D92FE3E0000000000000000000000005F03E2BE00000000000000000000000009F5833E000000000000000000000000"
    }
  }
#-}
