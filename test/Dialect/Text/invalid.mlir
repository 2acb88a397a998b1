// RUN: mx-opt %s --split-input-file --verify-diagnostics

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{matrix #0 is 'osv', not unigram, osb, markov, string}}
  text.mix ["osv"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{with at least 1 elements}}
  text.mix [] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{is not of the form}}
  text.mix ["vector: 3"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has 'x', which is not an integer}}
  text.mix ["vector: 2 1 1 x"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has '4294967296', which is not an integer}}
  text.mix ["vector: 1 1 4294967296"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has a window of 0, outside 1 to 32}}
  text.mix ["vector: 0 1"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has a window of 33, outside 1 to 32}}
  text.mix ["vector: 33 1"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has 257 rows, outside 1 to 256}}
  text.mix ["vector: 1 257"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has 2 coefficients, but its window and rows need 3}}
  text.mix ["vector: 3 1 1 1"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{has 2 coefficients, but its window and rows need 1}}
  text.mix ["vector: 1 1 1 1"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{matrix #1 has 1 rows, but matrix #0 has 4}}
  text.mix ["osb", "unigram"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>) {
  // expected-error @+1 {{expects features of type 'tensor<?x4xi32>'}}
  text.mix ["osb.first"] %hashes : (tensor<?xi32>) -> tensor<?x8xi32>
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>, %window: tensor<4xi32>) {
  // expected-error @+1 {{expects a window of a fixed number of slots, at least 5}}
  text.mix ["osb"] %hashes window %window : (tensor<?xi32>, tensor<4xi32>) -> (tensor<?x8xi32>, tensor<5xi32>)
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>, %window: tensor<5xi32>) {
  // expected-error @+1 {{expects a next window of type 'tensor<5xi32>'}}
  text.mix ["osb"] %hashes window %window : (tensor<?xi32>, tensor<5xi32>) -> (tensor<?x8xi32>, tensor<4xi32>)
  return
}

// -----

func.func @f(%hashes: tensor<?xi32>, %window: tensor<5xi32>) {
  // expected-error @+1 {{must return a window exactly when it takes one}}
  text.mix ["osb"] %hashes window %window : (tensor<?xi32>, tensor<5xi32>) -> (tensor<?x8xi32>)
  return
}

// -----

func.func @f(%hashes: tensor<?x2xi32>, %window: tensor<5x3xi32>) {
  // expected-error @+1 {{expects a window with the batch dimensions of the hashes}}
  text.mix ["osb"] %hashes window %window : (tensor<?x2xi32>, tensor<5x3xi32>) -> (tensor<?x2x8xi32>, tensor<5x3xi32>)
  return
}
