func.func @main(%x: tensor<4x96xf32>, %c: tensor<4x64xf32>,
                %weights: tensor<4x64x96xf32>, %gain: tensor<4x64xf32>,
                %bias: tensor<4x64xf32>)
    -> (tensor<4x64xf32>, tensor<4x64xf32>) {
  %h1, %c1 = norm.lstm_cell %x, %c, %weights, %gain, %bias {epsilon = 1.0e-5 : f32}
      : (tensor<4x96xf32>, tensor<4x64xf32>, tensor<4x64x96xf32>, tensor<4x64xf32>,
         tensor<4x64xf32>) -> (tensor<4x64xf32>, tensor<4x64xf32>)
  return %h1, %c1 : tensor<4x64xf32>, tensor<4x64xf32>
}
