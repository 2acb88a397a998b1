// RUN: mx-opt %s --convert-lstm-to-linalg | FileCheck %s

// A text starts from empty slots, the matrices interleave, and nothing reduces.
// CHECK-LABEL: func @osb(
// CHECK:         %[[EMPTY:.+]] = arith.constant -559038737
// CHECK:         %[[HISTORY:.+]] = linalg.fill ins(%[[EMPTY]]
// CHECK:         %[[ALL:.+]] = tensor.concat dim(0) %[[HISTORY]], %arg0
// CHECK:         dense<[1, 7, 1, 7, 1, 7, 1, 7]>
// CHECK:         tensor.extract_slice %[[ALL]][5]
// CHECK:         dense<[0, 0, 0, 0, 0, 0, 23, 101]>
// CHECK:         tensor.extract_slice %[[ALL]][1]
// CHECK:         iterator_types = ["parallel", "parallel"]
func.func @osb(%hashes: tensor<?xi32>) -> tensor<?x8xi32> {
  %0 = text.mix ["osb"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return %0 : tensor<?x8xi32>
}

// The next window is the end of the old one followed by the hashes.
// CHECK-LABEL: func @streaming(
// CHECK:         cf.assert {{.+}} differ in their batch size
// CHECK:         arith.xori
// CHECK:         %[[ALL:.+]] = tensor.concat
// CHECK:         linalg.generic
// CHECK:         tensor.extract_slice %[[ALL]][7, 0] [2, %{{.+}}]
// CHECK:         arith.xori
func.func @streaming(%hashes: tensor<7x?xi32>, %window: tensor<2x?xi32>)
    -> (tensor<7x?x1xi32>, tensor<2x?xi32>) {
  %0, %1 = text.mix ["vector: 2 1 1 3"] %hashes window %window
      : (tensor<7x?xi32>, tensor<2x?xi32>) -> (tensor<7x?x1xi32>, tensor<2x?xi32>)
  return %0, %1 : tensor<7x?x1xi32>, tensor<2x?xi32>
}
