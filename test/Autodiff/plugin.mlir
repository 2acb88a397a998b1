// RUN: not mx-opt %s --autodiff 2>&1 | FileCheck %s --check-prefix=WITHOUT
// RUN: mx-opt --plugin %lib/libmx-test-rule.so %s --autodiff | FileCheck %s

// WITHOUT: 'llvm.intr.exp' op must be differentiated, but has no derivative rule

// CHECK: %[[Y:.+]] = llvm.intr.exp(%arg0)
// CHECK: %[[D:.+]] = arith.mulf %arg1, %[[Y]]
// CHECK: return %[[Y]], %[[D]]
func.func @main(%x: f32) -> f32 {
  %y = llvm.intr.exp(%x) : (f32) -> f32
  return %y : f32
}
