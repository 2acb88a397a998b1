// RUN: mx-opt %s --split-input-file --verify-diagnostics

func.func @inputs(%x: tensor<5x3xf32>, %w: tensor<2x4xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{dimension 1 of the input weights to be 3, but it is 4}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r)
      : (tensor<5x3xf32>, tensor<2x4xf32>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @gates(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{dimension 0 of the recurrent weights to be 6, but it is 2}}
  %0:1 = lstm.gru_cell %x weights(%w, %r)
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @bias(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>, %b: tensor<4xf32>) {
  // expected-error @below {{dimension 0 of the bias to be 2, but it is 4}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r) bias(%b)
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<4xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @rows(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>, %h: tensor<1x2xf32>) {
  // expected-error @below {{dimension 0 of the hidden state to be 5, but it is 1}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r) hidden(%h)
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<1x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @peepholes(%x: tensor<5x3xf32>, %w: tensor<8x3xf32>, %r: tensor<8x2xf32>, %p: tensor<8xf32>) {
  // expected-error @below {{dimension 0 of the peepholes to be 6, but it is 8}}
  %0:2 = lstm.cell %x weights(%w, %r) peepholes(%p)
      : (tensor<5x3xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>) -> (tensor<5x2xf32>, tensor<5x2xf32>)
  return
}

// -----

func.func @lengths(%x: tensor<7x5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>, %n: tensor<7xi32>) {
  // expected-error @below {{dimension 0 of the lengths to be 5, but it is 7}}
  %0:2 = lstm.rnn_sequence %x weights(%w, %r) lengths(%n)
      : (tensor<7x5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<7xi32>) -> (tensor<7x5x2xf32>, tensor<5x2xf32>)
  return
}

// -----

func.func @rank(%x: tensor<1x5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{operand #0 must be 2D tensor}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r)
      : (tensor<1x5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @element_type(%x: tensor<5x3xf32>, %w: tensor<2x3xf64>, %r: tensor<2x2xf32>) {
  // expected-error @below {{expects one element type, but has 'f32' and 'f64'}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r)
      : (tensor<5x3xf32>, tensor<2x3xf64>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @result(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{are incompatible with return type}}
  // expected-error @below {{failed to infer returned types}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r)
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>) -> (tensor<5x3xf32>)
  return
}

// -----

func.func @clip(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{expects a positive clip}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r) clip(0.0)
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @activations(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{expects 1 activations, but has 2}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r) activations [tanh, tanh]
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}

// -----

func.func @parameters(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>, %r: tensor<2x2xf32>) {
  // expected-error @below {{expects 2 parameters for affine}}
  %0:1 = lstm.rnn_cell %x weights(%w, %r) activations [affine(1.0)]
      : (tensor<5x3xf32>, tensor<2x3xf32>, tensor<2x2xf32>) -> (tensor<5x2xf32>)
  return
}
