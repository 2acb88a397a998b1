// RUN: mx-opt %s --normalize-tensors --split-contractions --merge-contractions --canonicalize | FileCheck %s

#left = affine_map<(m, n, t, r) -> (t, r, m)>
#right = affine_map<(m, n, t, r) -> (t, r, n)>
#sum = affine_map<(m, n, t, r) -> (m, n)>

// Four steps of 64 rows make a block.
// CHECK-LABEL: func @long(
// CHECK:         scf.for {{.*}} to %c48 step %c4
// CHECK:           ins(%{{.*}} : tensor<4x64x8xf32>, tensor<4x64x16xf32>)
func.func @long(%a: tensor<48x64x8xf32>, %b: tensor<48x64x16xf32>, %c: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %0 = linalg.contract indexing_maps = [#left, #right, #sum]
      ins(%a, %b : tensor<48x64x8xf32>, tensor<48x64x16xf32>) outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %0 : tensor<8x16xf32>
}

// CHECK-LABEL: func @dynamic(
// CHECK:         scf.for
// CHECK-NOT:       scf.for
// CHECK:           linalg.generic
func.func @dynamic(%a: tensor<?x?x8xf32>, %b: tensor<?x?x16xf32>, %c: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %0 = linalg.contract indexing_maps = [#left, #right, #sum]
      ins(%a, %b : tensor<?x?x8xf32>, tensor<?x?x16xf32>) outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %0 : tensor<8x16xf32>
}

// Few rows need no blocks, and siblings stay apart.
// CHECK-LABEL: func @short(
// CHECK-NOT:     scf.for
// CHECK-COUNT-2: linalg.generic
func.func @short(%a: tensor<2x64x8xf32>, %other: tensor<2x64x8xf32>, %b: tensor<2x64x16xf32>, %c: tensor<8x16xf32>)
    -> (tensor<8x16xf32>, tensor<8x16xf32>) {
  %0 = linalg.contract indexing_maps = [#left, #right, #sum]
      ins(%a, %b : tensor<2x64x8xf32>, tensor<2x64x16xf32>) outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
  %1 = linalg.contract indexing_maps = [#left, #right, #sum]
      ins(%other, %b : tensor<2x64x8xf32>, tensor<2x64x16xf32>) outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %0, %1 : tensor<8x16xf32>, tensor<8x16xf32>
}

// An ordinary product reads each row of its left input once per tile.
// CHECK-LABEL: func @matmul(
// CHECK-NOT:     scf.for
func.func @matmul(%a: tensor<8x4096xf32>, %b: tensor<4096x16xf32>, %c: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<8x4096xf32>, tensor<4096x16xf32>) outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %0 : tensor<8x16xf32>
}
