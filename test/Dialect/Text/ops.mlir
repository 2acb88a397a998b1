// RUN: mx-opt %s | mx-opt | FileCheck %s

// CHECK-LABEL: func @named(
// CHECK: text.mix ["markov"] %{{.+}} : (tensor<?x2xi32>) -> tensor<?x2x32xi32>
func.func @named(%hashes: tensor<?x2xi32>) -> tensor<?x2x32xi32> {
  %0 = text.mix ["markov"] %hashes : (tensor<?x2xi32>) -> tensor<?x2x32xi32>
  return %0 : tensor<?x2x32xi32>
}

// The window is as wide as the widest matrix.
// CHECK-LABEL: func @streaming(
// CHECK: text.mix ["vector: 2 1 1 3", "string.second"] %{{.+}} window %
func.func @streaming(%hashes: tensor<?xi32>, %window: tensor<5xi32>) -> tensor<5xi32> {
  %0, %1 = text.mix ["vector: 2 1 1 3", "string.second"] %hashes window %window
      : (tensor<?xi32>, tensor<5xi32>) -> (tensor<?x2xi32>, tensor<5xi32>)
  return %1 : tensor<5xi32>
}
