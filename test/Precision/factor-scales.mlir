// RUN: mx-opt %s --linalg-generalize-named-ops --factor-scales --fold-constants \
// RUN:   | FileCheck %s

#all = affine_map<(i, j) -> (i, j)>
!result = tensor<4x2xf32>

// CHECK-LABEL: func @multiples(
// CHECK-DAG:   dense<[5.000000e-01, 3.000000e+00]>
// CHECK-DAG:   dense<{{\[}}[1, 1], [-3, 3], [4, -2]]>
// CHECK-DAG:   ins({{.+}} : tensor<4x3xi32>, tensor<3x2xi32>) {{.+}}mx.quantized
func.func @multiples(%bytes: tensor<4x3xi8>, %scale: tensor<f32>, %bias: !result) -> !result {
  %w = arith.constant dense<[[0.5, 3.0], [-1.5, 9.0], [2.0, -6.0]]> : tensor<3x2xf32>
  %zero = arith.constant 7 : i32
  %e = tensor.empty() : tensor<4x3xi32>
  %centered = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%bytes : tensor<4x3xi8>) outs(%e : tensor<4x3xi32>) {
  ^bb0(%in: i8, %out: i32):
    %wide = arith.extui %in : i8 to i32
    %level = arith.subi %wide, %zero : i32
    linalg.yield %level : i32
  } -> tensor<4x3xi32>
  %f = tensor.empty() : tensor<4x3xf32>
  %x = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> ()>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%centered, %scale : tensor<4x3xi32>, tensor<f32>) outs(%f : tensor<4x3xf32>) {
  ^bb0(%in: i32, %step: f32, %out: f32):
    %real = arith.sitofp %in : i32 to f32
    %scaled = arith.mulf %real, %step : f32
    linalg.yield %scaled : f32
  } -> tensor<4x3xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x2xf32>) outs(%bias : !result) -> !result
  return %y : !result
}

// CHECK-LABEL: func @weights_of_no_step(
// CHECK:       ins({{.+}} : tensor<4x3xf32>, tensor<3x2xf32>)
func.func @weights_of_no_step(%bytes: tensor<4x3xi8>, %scale: tensor<f32>, %bias: !result) -> !result {
  %w = arith.constant dense<[[0.5013, 3.0], [-1.5, 9.0], [2.0, -6.0]]> : tensor<3x2xf32>
  %zero = arith.constant 7 : i32
  %e = tensor.empty() : tensor<4x3xi32>
  %centered = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%bytes : tensor<4x3xi8>) outs(%e : tensor<4x3xi32>) {
  ^bb0(%in: i8, %out: i32):
    %wide = arith.extui %in : i8 to i32
    %level = arith.subi %wide, %zero : i32
    linalg.yield %level : i32
  } -> tensor<4x3xi32>
  %f = tensor.empty() : tensor<4x3xf32>
  %x = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> ()>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%centered, %scale : tensor<4x3xi32>, tensor<f32>) outs(%f : tensor<4x3xf32>) {
  ^bb0(%in: i32, %step: f32, %out: f32):
    %real = arith.sitofp %in : i32 to f32
    %scaled = arith.mulf %real, %step : f32
    linalg.yield %scaled : f32
  } -> tensor<4x3xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x2xf32>) outs(%bias : !result) -> !result
  return %y : !result
}

// CHECK-LABEL: func @a_scale_for_each_term(
// CHECK:       ins({{.+}} : tensor<4x3xf32>, tensor<3x2xf32>)
func.func @a_scale_for_each_term(%bytes: tensor<4x3xi8>, %scale: tensor<3xf32>, %bias: !result) -> !result {
  %w = arith.constant dense<[[0.5, 3.0], [-1.5, 9.0], [2.0, -6.0]]> : tensor<3x2xf32>
  %zero = arith.constant 7 : i32
  %e = tensor.empty() : tensor<4x3xi32>
  %centered = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%bytes : tensor<4x3xi8>) outs(%e : tensor<4x3xi32>) {
  ^bb0(%in: i8, %out: i32):
    %wide = arith.extui %in : i8 to i32
    %level = arith.subi %wide, %zero : i32
    linalg.yield %level : i32
  } -> tensor<4x3xi32>
  %f = tensor.empty() : tensor<4x3xf32>
  %x = linalg.generic {indexing_maps = [#all, affine_map<(i, j) -> (j)>, #all], iterator_types = ["parallel", "parallel"]}
      ins(%centered, %scale : tensor<4x3xi32>, tensor<3xf32>) outs(%f : tensor<4x3xf32>) {
  ^bb0(%in: i32, %step: f32, %out: f32):
    %real = arith.sitofp %in : i32 to f32
    %scaled = arith.mulf %real, %step : f32
    linalg.yield %scaled : f32
  } -> tensor<4x3xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x2xf32>) outs(%bias : !result) -> !result
  return %y : !result
}

// CHECK-LABEL: func @residual(
// CHECK-SAME:  %[[BYTES:[^:]+]]:
// CHECK:       %[[INVERSE:.+]] = arith.constant 2.500000e-01
// CHECK:       arith.mulf %{{.+}}, %[[INVERSE]]
// CHECK:       ins(%[[BYTES]] : tensor<4x3xi8>) outs(%{{.+}} : tensor<4x3xf32>)
func.func @residual(%bytes: tensor<4x3xi8>, %bias: !result) -> (tensor<4x2xi8>, tensor<4x3xf32>) {
  %w = arith.constant dense<[[0.5, 3.0], [-1.5, 9.0], [2.0, -6.0]]> : tensor<3x2xf32>
  %step = arith.constant 4.0 : f32
  %e = tensor.empty() : tensor<4x3xi32>
  %centered = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%bytes : tensor<4x3xi8>) outs(%e : tensor<4x3xi32>) {
  ^bb0(%in: i8, %out: i32):
    %wide = arith.extui %in : i8 to i32
    linalg.yield %wide : i32
  } -> tensor<4x3xi32>
  %f = tensor.empty() : tensor<4x3xf32>
  %x = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%centered : tensor<4x3xi32>) outs(%f : tensor<4x3xf32>) {
  ^bb0(%in: i32, %out: f32):
    %real = arith.sitofp %in : i32 to f32
    %scaled = arith.mulf %real, %step : f32
    linalg.yield %scaled : f32
  } -> tensor<4x3xf32>
  %y = linalg.matmul ins(%x, %w : tensor<4x3xf32>, tensor<3x2xf32>) outs(%bias : !result) -> !result
  %g = tensor.empty() : tensor<4x2xi8>
  %q = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%y : !result) outs(%g : tensor<4x2xi8>) {
  ^bb0(%in: f32, %out: i8):
    %level = arith.divf %in, %step : f32
    %byte = arith.fptosi %level : f32 to i8
    linalg.yield %byte : i8
  } -> tensor<4x2xi8>
  return %q, %x : tensor<4x2xi8>, tensor<4x3xf32>
}
