// RUN: mx-opt %s --split-input-file --verify-diagnostics

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{needs one argument of the same type per operand}}
  dataflow.operator "A" (%x) : (!t) -> () {
  }
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{must yield one value of the same type per result}}
  %0 = dataflow.operator "A" () : () -> !t {
  }
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{repeats an earlier value as operand 1}}
  dataflow.subgraph "d" ins(%x, %x : !t, !t) {
  ^bb0(%a: !t, %b: !t):
  }
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{may only hold 'dataflow.stage', but holds 'arith.constant'}}
  dataflow.subgraph "d" {
    %0 = arith.constant 0 : index
  }
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{expects parent op 'dataflow.subgraph'}}
  dataflow.stage chip 0 {
  }
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{without layouts must return the whole state}}
  %0 = dataflow.unpack %x : !t -> tensor<2xf32>
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{needs one layout per piece}}
  %0 = dataflow.unpack %x [] : !t -> !t
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t, %y: tensor<?xf32>) {
  // expected-error @+1 {{can only divide a static state}}
  %0 = dataflow.unpack %y [strided<[1]>] : tensor<?xf32> -> !t
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{does not suit 'tensor<4xf32>'}}
  %0 = dataflow.unpack %x [strided<[1, 1]>] : !t -> !t
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{overlaps or leaves the state}}
  %0:2 = dataflow.unpack %x [strided<[1]>, strided<[2]>] : !t -> tensor<2xf32>, tensor<2xf32>
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{overlaps or leaves the state}}
  %0 = dataflow.unpack %x [strided<[1], offset: 1>] : !t -> !t
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{leaves elements of the state in no piece}}
  %0 = dataflow.unpack %x [strided<[1]>] : !t -> tensor<2xf32>
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t) {
  // expected-error @+1 {{must follow a state that is unpacked}}
  %0 = dataflow.pack %x after %x : (!t, !t) -> !t
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t, %y: tensor<?xf32>) {
  %0 = dataflow.unpack %x : !t -> !t
  // expected-error @+1 {{without layouts must take the whole state}}
  %1 = dataflow.pack %y after %x : (tensor<?xf32>, !t) -> !t
  return
}

// -----

!t = tensor<4xf32>
func.func @f(%x: !t, %y: tensor<?xf32>) {
  %0 = dataflow.unpack %x [strided<[1]>] : !t -> !t
  // expected-error @+1 {{needs the types that were unpacked}}
  %1 = dataflow.pack %y after %x : (tensor<?xf32>, !t) -> !t
  return
}
