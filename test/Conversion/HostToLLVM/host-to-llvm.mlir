// RUN: mx-opt %s --split-input-file --verify-diagnostics --convert-host-to-llvm | FileCheck %s

// Memory that cannot be had, and an assertion, both make the call return 1.
// CHECK:       llvm.mlir.global external constant @mxrt_slot_count(2 : i64)
// CHECK-LABEL: llvm.func @mxrt_main(
// CHECK-SAME:    %[[FRAME:.+]]: !llvm.ptr) -> i32
// CHECK:         llvm.call @mxrt_input_dim(%[[FRAME]]
// CHECK:         llvm.intr.smul.with.overflow
// CHECK:         llvm.call @mxrt_reserve(%[[FRAME]]
// CHECK:         llvm.cond_br {{.*}}, ^[[EXIT:bb[0-9]+]]{{$}}
// CHECK:         llvm.cond_br {{.*}}, ^[[REPORT:bb[0-9]+]]{{$}}
// CHECK:       ^[[REPORT]]:
// CHECK:         llvm.call @mxrt_fail(%[[FRAME]]
// CHECK:       ^[[EXIT]]:
// CHECK-NEXT:    %[[ONE:.+]] = llvm.mlir.constant(1 : i32)
// CHECK-NEXT:    llvm.return %[[ONE]]
// CHECK:       llvm.mlir.global private constant @message1("too short\00")
func.func @mxrt_main() attributes {host.slots = 2} {
  %c1 = arith.constant 1 : index
  %n = host.input_dim 0, 1
  %bytes = host.size 4[%n]
  %slot = host.reserve %c1, %bytes
  %ok = arith.cmpi sgt, %n, %c1 : index
  cf.assert %ok, "too short"
  return
}

// -----

// A constant is stored once, aligned, with a byte for each bool.
// CHECK-LABEL: llvm.func @mxrt_main(
// CHECK-COUNT-2: llvm.mlir.addressof @constant1
// CHECK:       llvm.mlir.global private constant @constant1("\01\00\01") {{.*}}alignment = 64
// CHECK-NOT:   llvm.mlir.global private
func.func @mxrt_main() {
  %a = host.constant dense<[true, false, true]> : tensor<3xi1>
  %b = host.constant dense<[true, false, true]> : tensor<3xi1>
  return
}

// -----

// exp(x) - 1 would lose the digits of a small x.
// CHECK-LABEL: llvm.func @mxrt_main(
// CHECK:         llvm.call @expm1f(
// CHECK:         llvm.call @erf(
func.func @mxrt_main() {
  %in = host.input 0
  %view = host.view %in[] : memref<f32>
  %a = memref.load %view[] : memref<f32>
  %b = arith.extf %a : f32 to f64
  %x = math.expm1 %a : f32
  %y = math.erf %b : f64
  return
}

// -----

// expected-error @+1 {{expected the function @mxrt_main()}}
module {
  func.func private @other()
}
