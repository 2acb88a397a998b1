// RUN: mx-opt %s --autodiff | FileCheck %s

// The gradient of a gather adds whole rows, in place.
// CHECK:      %[[ZEROS:.+]] = linalg.fill
// CHECK:      scf.for %[[I:[^ ]+]] = {{.*}} iter_args(%[[TOTAL:.+]] = %[[ZEROS]])
// CHECK:        %[[ROW:.+]] = arith.index_cast
// CHECK:        %[[TERM:.+]] = tensor.extract_slice %arg2[%[[I]], 0] [1, 8]
// CHECK:        %[[OLD:.+]] = tensor.extract_slice %[[TOTAL]][%[[ROW]], 0] [1, 8]
// CHECK:        %[[NEW:.+]] = linalg.generic {{.*}} ins(%[[TERM]] : {{.*}} outs(%[[OLD]] :
// CHECK:        tensor.insert_slice %[[NEW]] into %[[TOTAL]][%[[ROW]], 0]
func.func @main(%table: tensor<100x8xf32>, %ids: tensor<5xi32>) -> tensor<5x8xf32> {
  %rows = tensor.generate {
  ^bb0(%i: index, %j: index):
    %id = tensor.extract %ids[%i] : tensor<5xi32>
    %row = arith.index_cast %id : i32 to index
    %0 = tensor.extract %table[%row, %j] : tensor<100x8xf32>
    tensor.yield %0 : f32
  } : tensor<5x8xf32>
  return %rows : tensor<5x8xf32>
}
