// RUN: echo '{"version": 1, "name": "chip", "ops": ["Add", "LSTM ", "math.exp"]}' > %t.json
// RUN: mx-opt %s --dataflow-partition="device=%t.json" 2>&1 | FileCheck %s --implicit-check-not=warning

// CHECK: warning: device chip: 'ops[1]' names 'LSTM ', {{.*}} did you mean 'LSTM'?
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = math.exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
