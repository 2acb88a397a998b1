// RUN: not mx-opt %s --stream=inputs=x:0=4 2>&1 | FileCheck %s --check-prefix=WITHOUT
// RUN: mx-opt --plugin %lib/libmx-test-stream-rule.so %s --stream=inputs=x:0=4 \
// RUN:   | FileCheck %s

// WITHOUT: cannot stream this: 'linalg.softmax' has no rule

// CHECK: %[[Y:.+]] = linalg.softmax dimension(1) ins(%arg0 : tensor<4x8xf32>)
// CHECK: return %[[Y]],
func.func @main(%x: tensor<?x8xf32> {mx.name = "x"}) -> tensor<?x8xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x8xf32>)
      outs(%x : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
