// RUN: split-file %s %t
// RUN: mx-opt %t/model.mlir --dataflow-partition="device=%t/chip.json" \
// RUN:   --remarks-filter=dataflow 2>%t/remarks | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t/remarks

// The device runs a product with its bias and activation, but none of them alone.
// CHECK:      dataflow.operator claimed "dense"(
// CHECK:        dataflow.operator "Mul"(
// CHECK:        dataflow.operator "Add"(
// CHECK:        dataflow.operator "Tanh"(
// CHECK-NOT:  dataflow.operator

// REMARK-DAG: dense 'whole' runs on chip
// REMARK-DAG: Tanh 'alone' stays on the host
// A group cannot leave the host a step between two of its operators.
// REMARK-DAG: Tanh 'detour' stays on the host
// A rule with the pattern's name puts conditions on it.
// REMARK-DAG: dense is taken apart: 'types' does not allow tensor<8xf64>

// RUN: not mx-opt %t/model.mlir --dataflow-partition="device=%t/bad.json" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BAD
// BAD: a device's pattern may only match and call Claim

//--- chip.json
{"version": 1, "name": "chip", "patterns": "dense.pdll", "ops": [{"op": "dense", "types": ["f32"]}]}
//--- dense.pdll
Rewrite Claim(kind: Attr, results: ValueRange);

Pattern Dense {
  let product = op<dataflow.operator> {kind = attr<"\"Mul\"">};
  let sum = op<dataflow.operator>(product.0, _: ValueRange) {kind = attr<"\"Add\"">};
  let last = op<dataflow.operator>(sum.0, _: ValueRange) {kind = attr<"\"Tanh\"">};
  rewrite last with { Claim(attr<"\"dense\"">, (product.0, sum.0, last.0)); };
}
//--- bad.json
{"version": 1, "name": "chip", "patterns": "bad.pdll", "ops": []}
//--- bad.pdll
Pattern => erase op<dataflow.operator>;

//--- model.mlir
!t = tensor<8xf32>
!d = tensor<8xf64>
func.func @main(%x: !t, %b: !t, %y: !d) -> (!t, !d) {
  %0 = arith.mulf %x, %x {mx.operator = "Mul"} : !t
  %1 = arith.addf %0, %b {mx.operator = "Add"} : !t
  %2 = math.tanh %1 {mx.operator = "Tanh"} : !t loc("whole")
  %3 = math.tanh %2 {mx.operator = "Tanh"} : !t loc("alone")

  %4 = arith.mulf %3, %3 {mx.operator = "Mul"} : !t
  %5 = math.exp %4 : !t
  %6 = arith.addf %4, %5 {mx.operator = "Add"} : !t
  %7 = math.tanh %6 {mx.operator = "Tanh"} : !t loc("detour")

  %8 = arith.mulf %y, %y {mx.operator = "Mul"} : !d
  %9 = arith.addf %8, %y {mx.operator = "Add"} : !d
  %10 = math.tanh %9 {mx.operator = "Tanh"} : !d
  return %7, %10 : !t, !d
}
