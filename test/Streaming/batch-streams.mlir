// RUN: mx-opt %s --split-input-file --verify-diagnostics --batch-streams | FileCheck %s

// The weights are shared, and the streams are a loop of the product.
// CHECK-LABEL: func @main(%arg0: tensor<?x1x2xf32>) -> tensor<?x1x2xf32>
// CHECK-SAME:    mx.batches_streams
// CHECK:         linalg.generic
// CHECK-SAME:    ["parallel", "parallel", "parallel", "reduction"]
// CHECK-SAME:    ins(%arg0, %{{.+}} : tensor<?x1x2xf32>, tensor<2x2xf32>)
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = linalg.matmul ins(%x, %w : tensor<1x2xf32>, tensor<2x2xf32>)
      outs(%x : tensor<1x2xf32>) -> tensor<1x2xf32>
  return %y : tensor<1x2xf32>
}

// -----

// A branch on data takes one stream at a time.
// CHECK-LABEL: func @main(
// CHECK:         scf.for %[[STREAM:[^ ]+]] =
// CHECK:           %[[FLAG:.+]] = tensor.extract %arg0[%[[STREAM]]]
// CHECK:           %[[ROW:.+]] = scf.if %[[FLAG]]
// CHECK:           tensor.insert_slice %[[ROW]] into %{{.+}}[%[[STREAM]], 0] [1, 4]
func.func @main(%flag: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %condition = tensor.extract %flag[] : tensor<i1>
  %y = scf.if %condition -> tensor<4xf32> {
    %0 = math.exp %x : tensor<4xf32>
    scf.yield %0 : tensor<4xf32>
  } else {
    scf.yield %x : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// -----

func.func @main(%count: tensor<index>, %x: tensor<4xf32>) -> tensor<?xf32> {
  %size = tensor.extract %count[] : tensor<index>
  // expected-error @+1 {{a size depends on the values of the inputs}}
  %y = tensor.extract_slice %x[0] [%size] [1] : tensor<4xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}
