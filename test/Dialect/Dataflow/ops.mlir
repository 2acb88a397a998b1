// RUN: mx-opt %s | mx-opt | FileCheck %s

!t = tensor<8xf32>

// CHECK: dataflow.unpack %{{.+}} [strided<[2]>, strided<[2], offset: 1>] : tensor<8x2xf32> -> tensor<8xf32>, tensor<8xf32>
// CHECK: dataflow.subgraph "mx3" ins(%{{.+}} : tensor<8xf32>) weights(%{{.+}} : tensor<8xf32>) -> tensor<8xf32>
// CHECK: dataflow.stage chip 3 ins(
// CHECK: dataflow.operator claimed "scale"(%{{.+}}, %{{.+}})
// CHECK: dataflow.operator "Mul"(%{{.+}}, %{{.+}}) with {axis = 1 : i64}
// CHECK: dataflow.pack %{{.+}}, %{{.+}} after %{{.+}} :
func.func @main(%state: tensor<8x2xf32>, %w: !t) -> tensor<8x2xf32> {
  %h, %c = dataflow.unpack %state [strided<[2]>, strided<[2], offset: 1>] : tensor<8x2xf32> -> !t, !t
  %0 = dataflow.subgraph "mx3" ins(%h : !t) weights(%w : !t) -> !t {
  ^bb0(%a: !t, %b: !t):
    %1 = dataflow.stage chip 3 ins(%a : !t) weights(%b : !t) -> !t {
    ^bb0(%a1: !t, %b1: !t):
      %2 = dataflow.operator claimed "scale"(%a1, %b1) : (!t, !t) -> !t {
      ^bb0(%a2: !t, %b2: !t):
        %3 = dataflow.operator "Mul"(%a2, %b2) with {axis = 1} : (!t, !t) -> !t {
        ^bb0(%a3: !t, %b3: !t):
          %4 = arith.mulf %a3, %b3 : !t
          dataflow.yield %4 : !t
        }
        dataflow.yield %3 : !t
      }
      dataflow.yield %2 : !t
    }
    dataflow.yield %1 : !t
  }
  %next = dataflow.pack %0, %c after %state : (!t, !t, tensor<8x2xf32>) -> tensor<8x2xf32>
  return %next : tensor<8x2xf32>
}
