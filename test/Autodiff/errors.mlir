// RUN: mx-opt %s --split-input-file --verify-diagnostics --autodiff="wrt=0"

func.func @main(%x: f32) -> f32 {
  // expected-error @below {{'llvm.fneg' op must be differentiated, but has no derivative rule}}
  %0 = llvm.fneg %x : f32
  return %0 : f32
}

// -----

func.func private @opaque(f32) -> f32
func.func @main(%x: f32) -> f32 {
  // expected-error @below {{its callee @opaque has no body}}
  %0 = call @opaque(%x) : (f32) -> f32
  return %0 : f32
}

// -----

func.func @main(%x: f32, %cell: memref<f32>) -> f32 {
  // expected-error @below {{'memref.store' op must be differentiated}}
  memref.store %x, %cell[] : memref<f32>
  %0 = memref.load %cell[] : memref<f32>
  return %0 : f32
}

// -----

func.func private @truncate(%x: f32) -> f32 {
  %mask = arith.constant -256 : i32
  // expected-error @below {{'arith.bitcast' op must be differentiated}}
  %0 = arith.bitcast %x : f32 to i32
  %1 = arith.andi %0, %mask : i32
  %2 = arith.bitcast %1 : i32 to f32
  return %2 : f32
}
func.func @main(%x: f32) -> f32 {
  %0 = call @truncate(%x) : (f32) -> f32
  %1 = call @truncate(%0) : (f32) -> f32
  return %1 : f32
}

// -----

// expected-error @below {{with respect to '0': it is not floating-point}}
func.func @main(%n: i32, %x: f32) -> f32 {
  return %x : f32
}

// -----

// expected-error @below {{with respect to '0': no floating-point input or weight has that name}}
func.func @main(%x: f32 {mx.name = "x"}) -> f32 {
  return %x : f32
}

// -----

// expected-error @below {{there is no floating-point output}}
func.func @main(%x: f32) -> i32 {
  %0 = arith.fptosi %x : f32 to i32
  return %0 : i32
}

// -----

// expected-error @below {{needs an input named 'd_y', but the model already has one}}
func.func @main(%x: f32, %z: f32 {mx.name = "d_y"}) -> (f32 {mx.name = "y"}) {
  return %x : f32
}
