func.func @main(%x: tensor<?x1x32xf32> {mx.name = "x"},
                %weights: tensor<4x64x96xf32>, %gain: tensor<4x64xf32>,
                %bias: tensor<4x64xf32>)
    -> (tensor<?x1x64xf32> {mx.name = "y"}) {
  %y = norm.lstm %x, %weights, %gain, %bias {epsilon = 1.0e-5 : f32}
      : (tensor<?x1x32xf32>, tensor<4x64x96xf32>, tensor<4x64xf32>,
         tensor<4x64xf32>) -> tensor<?x1x64xf32>
  return %y : tensor<?x1x64xf32>
}
