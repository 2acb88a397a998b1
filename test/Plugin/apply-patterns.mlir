// RUN: rm -rf %t && split-file %s %t
// RUN: mx-opt %t/model.mlir --apply-patterns=file=%t/cancel.pdll | FileCheck %s
// RUN: tail -n +2 %t/cancel.pdll | mlir-pdll -x=mlir -o %t/cancel.pdl.mlir
// RUN: mx-opt %t/model.mlir --apply-patterns=file=%t/cancel.pdl.mlir | FileCheck %s

// CHECK:      func @main(%[[X:.+]]: f32)
// CHECK-NEXT:   return %[[X]]

// DEFINE: %{refuse} = not mx-opt %t/model.mlir 2>&1 --apply-patterns=file=%t
// RUN: %{refuse}/native.pdll | FileCheck %s --check-prefix=NATIVE
// RUN: %{refuse}/unknown.pdll | FileCheck %s --check-prefix=UNKNOWN
// RUN: %{refuse}/cycle.pdll | FileCheck %s --check-prefix=CYCLE
// RUN: %{refuse}/broken.pdll | FileCheck %s --check-prefix=BROKEN
// RUN: %{refuse}/model.mlir | FileCheck %s --check-prefix=OTHER

// RUN: mx-opt %t/model.mlir --apply-patterns=file=%t/misspelt.pdll 2>&1 | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: warning: {{.*}}misspelt.pdll: there is no op 'math.epx'

// NATIVE: cannot call native code
// UNKNOWN: unknown op 'math.lgo'
// CYCLE: cycle.pdll' never stop matching
// BROKEN: broken.pdll:1:{{[0-9]+}}: error
// OTHER: expected a pattern

//--- model.mlir
func.func @main(%x: f32) -> f32 {
  %exp = math.exp %x : f32
  %log = math.log %exp : f32
  return %log : f32
}

//--- cancel.pdll
#include "mx/Dialect/Lstm/LstmOps.td"
Pattern => replace op<math.log>(op<math.exp>(x: Value)) with x;

//--- native.pdll
Constraint IsSmall(x: Value);
Pattern => replace op<math.exp>(x: IsSmall) with x;

//--- unknown.pdll
Pattern => replace op<math.exp>(x: Value) with op<math.lgo>(x);

//--- misspelt.pdll
Pattern => replace op<math.epx>(x: Value) with x;

//--- cycle.pdll
Pattern => replace op<math.exp>(x: Value) with op<math.sin>(x);
Pattern => replace op<math.sin>(x: Value) with op<math.exp>(x);

//--- broken.pdll
Pattern => replace nothing;
