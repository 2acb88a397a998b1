// DEFINE: %{reduce} = mx-opt %s --linalg-generalize-named-ops --reduce-precision
// RUN: %{reduce}="precision=f16" --cse | FileCheck %s --check-prefixes=CHECK,WIDEN -DTYPE=f16
// RUN: %{reduce}="precision=bf16 target=avx2" --cse | FileCheck %s --check-prefixes=CHECK,WIDEN -DTYPE=bf16
// RUN: %{reduce}="precision=bf16 target=avx512-bf16" --cse | FileCheck %s --check-prefixes=CHECK,PAIRS
// RUN: %{reduce}="precision=int8 target=avx512-vnni" --cse | FileCheck %s --check-prefixes=CHECK,BYTES -DEXTEND=extui
// RUN: %{reduce}="precision=int8 target=neon-dot" --cse | FileCheck %s --check-prefixes=CHECK,BYTES -DEXTEND=extsi
// RUN: %{reduce}="precision=int8 target=avx2" --cse | FileCheck %s --check-prefixes=CHECK,WORDS

// The 126 terms of each sum are padded to whole groups.
// CHECK-LABEL: func @product(
// WIDEN:       ins(%arg0, %{{.+}} : tensor<?x126xf32>, tensor<126x80x[[TYPE]]>)
// WIDEN:         arith.extf
// PAIRS:       ins({{.+}} : tensor<?x63x2xbf16>, tensor<80x63x2xbf16>) outs(%arg1
// WORDS:       ins({{.+}} : tensor<?x63x2xi16>, tensor<80x63x2xi8>) outs({{.+}} : tensor<?x80xi32>)
// BYTES:       ins({{.+}} : tensor<?x32x4xi8>, tensor<80x32x4xi8>) outs({{.+}} : tensor<?x80xi32>)
// BYTES-NEXT:  ^bb0(%[[ROW:[^:]+]]: i8
// BYTES-NEXT:    arith.[[EXTEND]] %[[ROW]]
func.func @product(%x: tensor<?x126xf32>, %init: tensor<?x80xf32>) -> tensor<?x80xf32> {
  %w = arith.constant dense<0.3> : tensor<126x80xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x126xf32>, tensor<126x80xf32>)
                     outs(%init : tensor<?x80xf32>) -> tensor<?x80xf32>
  return %y : tensor<?x80xf32>
}

// Each window becomes a row.
// CHECK-LABEL: func @convolution(
// WIDEN:       ins(%arg0, %{{.+}} : tensor<1x64x12xf32>, tensor<48x64x3x[[TYPE]]>)
// PAIRS:       ins({{.+}} : tensor<1x10x96x2xbf16>, tensor<48x96x2xbf16>)
// BYTES:       ins({{.+}} : tensor<1x10x48x4xi8>, tensor<48x48x4xi8>)
func.func @convolution(%x: tensor<1x64x12xf32>, %init: tensor<1x48x10xf32>) -> tensor<1x48x10xf32> {
  %w = arith.constant dense<0.3> : tensor<48x64x3xf32>
  %y = linalg.conv_1d_ncw_fcw ins(%x, %w : tensor<1x64x12xf32>, tensor<48x64x3xf32>)
                              outs(%init : tensor<1x48x10xf32>) -> tensor<1x48x10xf32>
  return %y : tensor<1x48x10xf32>
}

// CHECK-LABEL: func @too_small(
// CHECK-NOT:   {{f16|i8}}
func.func @too_small(%x: tensor<9x16xf32>, %init: tensor<9x900xf32>) -> tensor<9x900xf32> {
  %w = arith.constant dense<0.3> : tensor<16x900xf32>
  %y = linalg.matmul ins(%x, %w : tensor<9x16xf32>, tensor<16x900xf32>)
                     outs(%init : tensor<9x900xf32>) -> tensor<9x900xf32>
  return %y : tensor<9x900xf32>
}

// CHECK-LABEL: func @no_weights(
// CHECK-NOT:   {{f16|i8}}
func.func @no_weights(%x: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %y = linalg.matmul ins(%x, %x : tensor<128x128xf32>, tensor<128x128xf32>)
                     outs(%x : tensor<128x128xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

// CHECK-LABEL: func @infinite_weights(
// CHECK-NOT:   {{f16|i8}}
func.func @infinite_weights(%x: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %w = arith.constant dense<0x7F800000> : tensor<128x128xf32>
  %y = linalg.matmul ins(%x, %w : tensor<128x128xf32>, tensor<128x128xf32>)
                     outs(%x : tensor<128x128xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

// CHECK-LABEL: func @doubles(
// CHECK-NOT:   {{f16|i8}}
func.func @doubles(%x: tensor<128x128xf64>) -> tensor<128x128xf64> {
  %w = arith.constant dense<0.3> : tensor<128x128xf64>
  %y = linalg.matmul ins(%x, %w : tensor<128x128xf64>, tensor<128x128xf64>)
                     outs(%x : tensor<128x128xf64>) -> tensor<128x128xf64>
  return %y : tensor<128x128xf64>
}

// One step from a state of zeros is narrowed as any other is.
// CHECK-LABEL: func @first_step(
// WIDEN:       ins({{.+}} : tensor<1x128xf32>, tensor<128x128x[[TYPE]]>)
// PAIRS:       ins({{.+}} : tensor<1x64x2xbf16>, tensor<128x64x2xbf16>)
// BYTES:       ins({{.+}} : tensor<1x32x4xi8>, tensor<128x32x4xi8>)
func.func @first_step(%init: tensor<1x128xf32>) -> tensor<1x128xf32> {
  %h = arith.constant dense<0.0> : tensor<1x128xf32>
  %w = tensor.generate {
  ^bb0(%i: index, %j: index):
    %n = arith.index_cast %j : index to i32
    %value = arith.sitofp %n : i32 to f32
    tensor.yield %value : f32
  } : tensor<128x128xf32>
  %y = linalg.matmul ins(%h, %w : tensor<1x128xf32>, tensor<128x128xf32>)
                     outs(%init : tensor<1x128xf32>) -> tensor<1x128xf32>
  return %y : tensor<1x128xf32>
}
