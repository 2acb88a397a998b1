// RUN: mx-opt %s --autodiff --inline --cse | FileCheck %s
// RUN: mx-opt %s --autodiff="mode=forward" | FileCheck %s --check-prefix=FORWARD

// One op gives the output and both adjoints, with the four divisions that a
// hand-written adjoint of f(f(a, b), f(b, a)) has.
// CHECK-LABEL:   func @main(
// CHECK-NOT:     linalg.map
// CHECK:         %{{.+}}:3 = linalg.generic
// CHECK-COUNT-4:   arith.divf
// CHECK-NOT:     {{arith.divf|linalg.generic}}

// The forward half has no seeds, so there the output keeps its own op.
// FORWARD-LABEL: func @main(
// FORWARD:       linalg.map
// FORWARD-NOT:   linalg.generic
func.func private @f(%a: f64, %b: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %four = arith.constant 4.0 : f64
  %ab = arith.mulf %a, %b : f64
  %0 = arith.addf %three, %ab : f64
  %1 = arith.addf %four, %ab : f64
  %2 = arith.divf %0, %1 : f64
  return %2 : f64
}
func.func @main(%a: tensor<?xf64> {mx.name = "a"}, %b: tensor<?xf64> {mx.name = "b"})
    -> (tensor<?xf64> {mx.name = "y"}) {
  %zero = arith.constant 0 : index
  %count = tensor.dim %a, %zero : tensor<?xf64>
  %empty = tensor.empty(%count) : tensor<?xf64>
  %y = linalg.map ins(%a, %b : tensor<?xf64>, tensor<?xf64>)
      outs(%empty : tensor<?xf64>) (%p: f64, %q: f64, %out: f64) {
    %0 = func.call @f(%p, %q) : (f64, f64) -> f64
    %1 = func.call @f(%q, %p) : (f64, f64) -> f64
    %2 = func.call @f(%0, %1) : (f64, f64) -> f64
    linalg.yield %2 : f64
  }
  return %y : tensor<?xf64>
}
