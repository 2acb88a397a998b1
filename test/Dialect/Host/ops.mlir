// RUN: mx-opt %s --split-input-file --verify-diagnostics --canonicalize | FileCheck %s

// CHECK-LABEL: func @sizes(
// CHECK:         return %c60, %c-1, %c-1
func.func @sizes() -> (index, index, index) {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %minus = arith.constant -2 : index
  %huge = arith.constant 4294967296 : index
  %fine = host.size 4[%c3, %c5]
  %negative = host.size 4[%minus, %minus]
  %overflow = host.size 4[%huge, %huge]
  return %fine, %negative, %overflow : index, index, index
}

// -----

func.func @apart(%a: !host.address, %bytes: index) {
  // expected-error @+1 {{can only be kept apart from a loop's argument}}
  %b = host.alloc %bytes apart %a
  return
}

// -----

func.func @strided(%a: !host.address) {
  // expected-error @+1 {{needs a memref of identity layout}}
  %v = host.view %a[] : memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @missing_size(%a: !host.address) {
  // expected-error @+1 {{needs one size for each dynamic dimension}}
  %v = host.view %a[] : memref<?xf32>
  return
}

// -----

func.func @wide() {
  // expected-error @+1 {{needs dense integers or floats of at most 64 bits}}
  %c = host.constant dense<1> : tensor<2xi128>
  return
}

// -----

func.func @fork(%n: index) {
  // expected-error @+1 {{must have the results that its regions yield}}
  %r = host.fork limit %n rival %n -> index {
    host.yield %n : index
  } and {
    host.yield %n : index
  }
  return
}

// -----

func.func @spread(%n: index) {
  // expected-error @+1 {{must have the results that its regions yield}}
  %r = host.spread %n limit %n rival %n -> index {}
  return
}
