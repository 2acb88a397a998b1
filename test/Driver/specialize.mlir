// RUN: mx-compile %s --emit=imported --shape input_1=5x? --const input_0=1,-2 | FileCheck %s

// CHECK:      mx.metadata = {constants = {input_0 = "1,-2"}}
// CHECK:      func @main(%{{.+}}: tensor<5x2xf32> {mx.name = "input_1"})
// CHECK-NEXT:   arith.constant dense<[1, -2]> : tensor<2xi8>

// DEFINE: %{refuse} = not mx-compile %s --emit=imported 2>&1
// RUN: %{refuse} --shape x=1 | FileCheck %s --check-prefix=NAME
// RUN: %{refuse} --shape input_1=5x3 | FileCheck %s --check-prefix=SHAPE
// RUN: %{refuse} --const input_0=300 | FileCheck %s --check-prefix=RANGE
// RUN: %{refuse} --const input_1=0.5 | FileCheck %s --check-prefix=OPEN

// NAME: --shape names 'x', which is not a tensor input
// SHAPE: --shape does not fit 'input_1'
// RANGE: --const input_0=300 is not a value of 'tensor<2xi8>'
// OPEN: add --shape

func.func @main(%a: tensor<2xi8>, %b: tensor<?x2xf32>)
    -> (tensor<2xi8>, tensor<?x2xf32>) {
  return %a, %b : tensor<2xi8>, tensor<?x2xf32>
}
