// RUN: mx-opt %s --convert-lstm-to-linalg -o %t
// RUN: mx-opt %t --autodiff | FileCheck %s
// RUN: mx-opt %t --autodiff="wrt=x" | FileCheck %s --check-prefix=INPUT
// RUN: mx-opt %t --autodiff="wrt=r checkpoint" | FileCheck %s --check-prefix=CHECKPOINT
// RUN: mx-opt %t --autodiff="mode=tangent wrt=?" | FileCheck %s --check-prefix=TANGENT
// RUN: mx-opt %t --autodiff="mode=forward" | FileCheck %s --check-prefix=FORWARD
// RUN: mx-opt %t --autodiff="mode=backward" | FileCheck %s --check-prefix=BACKWARD

// Beside y, h and c, the forward loop stores h, c and the four gates. The reverse
// loop keeps only the products that the recurrence needs. Those for x, w and r
// run afterwards, over all the steps at once.
// CHECK:         func @main({{.*}}"d_y"}) -> ({{.*}}"y"}, {{.*}}"d_x"}, {{.*}}"d_w"}, {{.*}}"d_r"})
// CHECK:         %{{.+}}:9 = scf.for
// CHECK:         cf.assert {{.*}} "input 'd_y' must have the shape
// CHECK:         %{{.+}}:6 = scf.for
// CHECK-COUNT-4:   "reduction"
// CHECK-NOT:       "reduction"
// CHECK:           scf.yield
// CHECK-COUNT-4: ["parallel", "parallel", "parallel", "reduction"]
// CHECK-COUNT-8: ["parallel", "parallel", "reduction", "reduction"]
// CHECK-NOT:     {{linalg.(generic|fill)}}
// CHECK:         return

// Only the gradient of r reads h.
// INPUT:     %{{.+}}:8 = scf.for
// INPUT-NOT: "reduction", "reduction"

// The forward loop stores h and c between runs, and nothing within them.
// CHECKPOINT: math.sqrt
// CHECKPOINT: %{{.+}}:5 = scf.for
// CHECKPOINT:   %{{.+}}:3 = scf.for
// CHECKPOINT: scf.for
// CHECKPOINT:   %{{.+}}:8 = scf.for
// CHECKPOINT:   %{{.+}}:6 = scf.for

// TANGENT:     func @main({{.*}}"d_x"}, {{.*}}"d_w"}, {{.*}}"d_r"}) -> ({{.*}}"y"}, {{.*}}"d_y"})
// TANGENT:     %{{.+}}:6 = scf.for
// TANGENT-NOT: scf.for

// FORWARD:     func @main({{.*}}"r"}) -> ({{.*}}"y"}, {{.*}}"saved_5"})
// FORWARD:     %{{.+}}:9 = scf.for
// FORWARD-NOT: scf.for

// BACKWARD:     func @main({{.*}}"saved_5"}, {{.*}}"d_y"}) -> (tensor<?x?x3xf32> {mx.name = "d_x"},
// BACKWARD-NOT: math.exp
// BACKWARD:     cf.assert {{.*}} "input 'saved_0' is not from a forward pass
// BACKWARD-NOT: math.exp
// BACKWARD:     return
func.func @main(%x: tensor<?x?x3xf32> {mx.name = "x"}, %w: tensor<8x3xf32> {mx.name = "w"},
                %r: tensor<8x2xf32> {mx.name = "r"}) -> (tensor<?x?x2xf32> {mx.name = "y"}) {
  %y, %h, %c = lstm.sequence reverse %x weights(%w, %r)
      : (tensor<?x?x3xf32>, tensor<8x3xf32>, tensor<8x2xf32>)
      -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %y : tensor<?x?x2xf32>
}
