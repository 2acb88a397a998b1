// RUN: mx-opt %s --split-input-file --convert-tensor-to-host --verify-diagnostics

// expected-error @+1 {{inputs and outputs must be ranked tensors of numbers, but one is 'f32'}}
func.func @main(%x: f32) {
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{must give ranked tensors of numbers}}
  %y = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  return
}

// -----

func.func private @opaque(tensor<4xf32>) -> tensor<4xf32>

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{is not supported on tensors in a compiled model}}
  %y = call @opaque(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @main() {
  scf.execute_region {
    // expected-error @+1 {{cannot make a tensor inside scf.execute_region}}
    %e = tensor.empty() : tensor<4xf32>
    scf.yield
  }
  return
}
