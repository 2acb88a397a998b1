// RUN: mx-opt %s --split-input-file --autodiff="mode=adjoint wrt=0,1" | FileCheck %s

// f(a, b) = (3 + ab) / (4 + ab) has one adjoint for its three calls. Both compute
// ab once.
// CHECK-LABEL: func private @f(
// CHECK:         arith.mulf %arg0, %arg1
// CHECK-NOT:     arith.mulf
// CHECK-LABEL: func private @f_adjoint(
// CHECK:         arith.mulf %arg0, %arg1
// CHECK-NOT:     arith.mulf {{%arg0, %arg1|%arg1, %arg0}}
// CHECK-NOT:   func private
// CHECK-LABEL: func @main(
// CHECK-SAME:    f64, %{{.+}}: f64, %{{.+}}: f64) -> (f64, f64, f64)
// CHECK-COUNT-3: call @f_adjoint(
func.func private @f(%a: f64, %b: f64) -> f64 {
  %three = arith.constant 3.0 : f64
  %four = arith.constant 4.0 : f64
  %ab = arith.mulf %a, %b : f64
  %again = arith.mulf %a, %b : f64
  %0 = arith.addf %three, %ab : f64
  %1 = arith.addf %four, %again : f64
  %2 = arith.divf %0, %1 : f64
  return %2 : f64
}
func.func @main(%a: f64, %b: f64) -> f64 {
  %0 = call @f(%a, %b) : (f64, f64) -> f64
  %1 = call @f(%b, %a) : (f64, f64) -> f64
  %2 = call @f(%0, %1) : (f64, f64) -> f64
  return %2 : f64
}

// -----

// A second pattern of activity has an adjoint of its own, with less in it.
// CHECK-DAG: func private @product_adjoint{{.*}}(%{{.*}}) -> f64 {
// CHECK-DAG: func private @product_adjoint{{.*}}(%{{.*}}) -> (f64, f64) {
// CHECK-LABEL: func @main(
func.func private @product(%a: f64, %b: f64) -> f64 {
  %0 = arith.mulf %a, %b : f64
  return %0 : f64
}
func.func @main(%a: f64, %b: f64, %passive: f64) -> f64 {
  %0 = call @product(%a, %b) : (f64, f64) -> f64
  %1 = call @product(%0, %passive) : (f64, f64) -> f64
  return %1 : f64
}

// -----

// Two results share one sweep. a - b and b - a only look alike.
// CHECK-LABEL: func @main(
// CHECK-DAG:   arith.subf %arg0, %arg1
// CHECK-DAG:   arith.subf %arg1, %arg0
// CHECK:       math.cos
// CHECK-NOT:   math.cos
// CHECK:       return
func.func @main(%a: f64, %b: f64) -> (f64, f64) {
  %0 = arith.subf %a, %b : f64
  %1 = arith.subf %b, %a : f64
  %shared = math.sin %0 : f64
  %2 = math.exp %shared : f64
  %3 = arith.mulf %shared, %1 : f64
  return %2, %3 : f64, f64
}

// -----

// Nothing is built for a value that no chosen input reaches, or that reaches the
// output only through a comparison. Such ops need no rule.
// CHECK-LABEL: func @main(
// CHECK-NOT:   math.cos
// CHECK:       return
func.func private @opaque(f64) -> f64
func.func @main(%a: f64, %b: f64, %passive: f64) -> f64 {
  %0 = math.sin %passive : f64
  %1 = math.sin %b : f64
  %2 = call @opaque(%1) : (f64) -> f64
  %less = arith.cmpf olt, %2, %0 : f64
  %3 = arith.select %less, %a, %0 : f64
  return %3 : f64
}
