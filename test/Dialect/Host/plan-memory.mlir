// RUN: mx-opt %s --plan-memory --canonicalize | FileCheck %s

func.func private @use(!host.address)
func.func private @use_view(memref<25xf32>)

// The third buffer takes the place of the first, which is dead. The second is
// kept alive by a view.
// CHECK-LABEL: func @packed() attributes {host.slots = 1 : i64}
// CHECK:         %[[BASE:.+]] = host.reserve %c0, %c256
// CHECK:         %[[SECOND:.+]] = host.offset %[[BASE]], %c128
// CHECK:         host.view %[[SECOND]]
// CHECK-COUNT-2: call @use(%[[BASE]])
func.func @packed() {
  %c100 = arith.constant 100 : index
  %a = host.alloc %c100
  %b = host.alloc %c100
  %view = host.view %b[] : memref<25xf32>
  call @use(%a) : (!host.address) -> ()
  %c = host.alloc %c100
  call @use(%c) : (!host.address) -> ()
  call @use_view(%view) : (memref<25xf32>) -> ()
  return
}

// CHECK-LABEL: func @slots(
// CHECK-SAME:    host.slots = 3
// CHECK:         host.reserve %c1,
// CHECK:         host.reserve %c2,
// CHECK:         host.reserve %c1,
func.func @slots(%bytes: index) {
  %a = host.alloc %bytes
  %b = host.alloc %bytes
  call @use(%a) : (!host.address) -> ()
  %c = host.alloc %bytes
  host.copy %bytes from %b to %c
  return
}

// A buffer that a loop reads is live in all of the loop.
// CHECK-LABEL: func @used_in_loop(
// CHECK:         host.reserve %c0, %c128
func.func @used_in_loop(%n: index) {
  %c1 = arith.constant 1 : index
  %a = host.alloc %c1
  scf.for %i = %c1 to %n step %c1 {
    func.call @use(%a) : (!host.address) -> ()
    %b = host.alloc %c1
    func.call @use(%b) : (!host.address) -> ()
  }
  return
}

// The time loop alternates between two slots, and asks for no memory.
// CHECK-LABEL: func @carried(
// CHECK:         %[[A:.+]] = host.reserve %c1,
// CHECK:         %[[B:.+]] = host.reserve %c2,
// CHECK:         scf.for {{.*}} iter_args(%[[H:[^ ]+]] =
// CHECK-NEXT:      %[[TAKEN:.+]] = host.same %[[H]], %[[A]]
// CHECK-NEXT:      %[[NEXT:.+]] = arith.select %[[TAKEN]], %[[B]], %[[A]]
// CHECK-NEXT:      host.copy
// CHECK-NEXT:      scf.yield %[[NEXT]]
// CHECK:         host.reserve %c3,
func.func @carried(%init: !host.address, %bytes: index, %n: index) {
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c1 to %n step %c1 iter_args(%h = %init) -> !host.address {
    %next = host.alloc %bytes apart %h
    host.copy %bytes from %h to %next
    scf.yield %next : !host.address
  }
  %after = host.alloc %bytes
  host.copy %bytes from %last to %after
  return
}

// Only the slot that is not being read grows.
// CHECK-LABEL: func @growing(
// CHECK:         scf.for %[[BYTES:[^ ]+]] = {{.*}} iter_args(%[[H:[^ ]+]] =
// CHECK-NEXT:      %[[A:.+]] = host.reserve %c1, %c0
// CHECK-NEXT:      %[[TAKEN:.+]] = host.same %[[H]], %[[A]]
// CHECK-NEXT:      %[[SLOT:.+]] = arith.select %[[TAKEN]], %c2, %c1
// CHECK-NEXT:      host.reserve %[[SLOT]], %[[BYTES]]
func.func @growing(%init: !host.address, %n: index) {
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c1 to %n step %c1 iter_args(%h = %init) -> !host.address {
    %next = host.alloc %i apart %h
    host.copy %c1 from %h to %next
    scf.yield %next : !host.address
  }
  return
}

// What the regions of a fork hold is live together.
// CHECK-LABEL: func @fork(
// CHECK:         %[[BASE:.+]] = host.reserve
// CHECK:         host.fork
// CHECK:           host.copy {{.*}} to %[[BASE]]
// CHECK:         } and {
// CHECK:           %[[OTHER:.+]] = host.offset %[[BASE]], %c64
// CHECK:           host.copy {{.*}} to %[[OTHER]]
func.func @fork(%in: !host.address, %n: index) {
  %c64 = arith.constant 64 : index
  host.fork limit %n rival %n {
    %a = host.alloc %c64
    host.copy %c64 from %in to %a
  } and {
    %b = host.alloc %c64
    host.copy %c64 from %in to %b
  }
  return
}
