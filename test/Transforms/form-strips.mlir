// RUN: mx-opt %s --normalize-tensors --form-strips --canonicalize | FileCheck %s
// RUN: mx-opt %s --normalize-tensors --form-strips=width=16 | FileCheck %s --check-prefix=NARROW
// RUN: sed s/@open/@main/ %s > %t.mlir
// RUN: mx-compile %t.mlir --remarks=strip --emit=optimized -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY

!x = tensor<1x?x32xf32>
!any = tensor<?x?x?xf32>
!w = tensor<3x32x32xf32>

// Only the first strip and the last are padded.
// CHECK-LABEL: func @open(
// CHECK:      scf.for %[[START:[^ ]+]] = {{.*}} iter_args(%[[ALL:[^ ]+]] =
// CHECK:        "reduction"
// CHECK:        tensor.pad %{{.+}} low[0, %{{.+}}, 0] high[0, %{{.+}}, 0]
// CHECK:        "reduction"
// CHECK:        tensor.insert_slice %{{.+}} into %[[ALL]][0, %[[START]], 0]
// CHECK:      } {mx.strips}
// CHECK-NEXT: return
// WHY: in 'first', {{.*}}'second': {{.*}}one loop computes strips of axis 1
func.func @open(%x: !x, %w: !w, %b: !x) -> !x {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !x) -> !x loc("first")
  %1 = tensor.pad %0 low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%n: index, %t: index, %c: index):
    tensor.yield %zero : f32
  } : !x to !x loc("pad")
  %2 = linalg.conv_1d_nwc_wcf ins(%1, %w : !x, !w) outs(%b : !x) -> !x loc("second")
  return %2 : !x
}

// What is also returned is computed whole.
// CHECK-LABEL: func private @returned(
// CHECK: "reduction"
// CHECK: scf.for
func.func private @returned(%x: !x, %w: !w, %b: !x, %c: !x) -> (!any, !any) {
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !x) -> !x
  %1 = linalg.conv_1d_nwc_wcf ins(%0, %w : !x, !w) outs(%c : !x) -> !x
  %2 = tensor.cast %0 : !x to !any
  %3 = tensor.cast %1 : !x to !any
  return %2, %3 : !any, !any
}

// CHECK-LABEL: func private @short(
// CHECK-NOT: scf.for
// NARROW-LABEL: func private @short(
// NARROW: scf.for {{.*}} step %c16
!s = tensor<1x64x32xf32>
func.func private @short(%x: tensor<1x66x32xf32>, %w: !w, %b: !s) -> !s {
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : tensor<1x66x32xf32>, !w) outs(%b : !s) -> !s
  return %0 : !s
}

// CHECK-LABEL: func private @stream(
// CHECK-NOT: scf.for
func.func private @stream(%x: !x, %w: !w, %b: !x {mx.state = "output_0"}) -> !x {
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !x) -> !x
  return %0 : !x
}

// The strips end before bytes are widened.
// CHECK-LABEL: func private @bytes(
// CHECK: scf.for {{.*}} -> (tensor<1x?x32xi8>)
// CHECK: {mx.strips}
// CHECK: arith.extsi
!bytes = tensor<1x?x32xi8>
!wide = tensor<1x?x32xi32>
func.func private @bytes(%x: !x, %w: !w, %b: !x, %n: index) -> !wide {
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : !x, !w) outs(%b : !x) -> !x
  %e = tensor.empty(%n) : !bytes
  %1 = linalg.map { arith.fptosi } ins(%0 : !x) outs(%e : !bytes)
  %f = tensor.empty(%n) : !wide
  %2 = linalg.map { arith.extsi } ins(%1 : !bytes) outs(%f : !wide)
  return %2 : !wide
}
