// RUN: mx-opt %s --split-input-file --verify-diagnostics --stream=inputs=x:0=4

func.func @main(%x: tensor<?xf32> {mx.name = "x"}, %init: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{cannot stream this: it reduces over time}}
  %y = linalg.reduce { arith.addf } ins(%x : tensor<?xf32>) outs(%init : tensor<f32>)
      dimensions = [0]
  return %y : tensor<f32>
}

// -----

// expected-error @unknown {{the chunk does not suit the model's strides; the least that does is x:0=3}}
func.func @main(%x: tensor<?xf32> {mx.name = "x"}) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %length = tensor.dim %x, %c0 : tensor<?xf32>
  %third = arith.ceildivsi %length, %c3 : index
  %y = tensor.extract_slice %x[0] [%third] [3] : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// expected-error @unknown {{--stream x:0=4: the size of that axis must be open}}
func.func @main(%x: tensor<8xf32> {mx.name = "x"}) -> tensor<8xf32> {
  return %x : tensor<8xf32>
}
