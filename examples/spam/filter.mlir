// The score of one text. Training fills in the weights.
func.func @main(%text: tensor<?xi32> {mx.name = "hashes", mx.unsigned})
    -> (tensor<1xf32> {mx.name = "score"}) {
  %table = arith.constant dense<"$table"> : tensor<65536x16xf32>
  %w = arith.constant dense<"$w"> : tensor<128x16xf32>
  %r = arith.constant dense<"$r"> : tensor<128x32xf32>
  %bias = arith.constant dense<"$bias"> : tensor<128xf32>
  %readout = arith.constant dense<"$readout"> : tensor<32xf32>
  %offset = arith.constant dense<"$offset"> : tensor<f32>

  %c0 = arith.constant 0 : index
  %steps = tensor.dim %text, %c0 : tensor<?xi32>
  %column = tensor.expand_shape %text [[0, 1]] output_shape [%steps, 1]
      : tensor<?xi32> into tensor<?x1xi32>
  %hashes = tensor.cast %column : tensor<?x1xi32> to tensor<?x?xi32>
  %length = arith.index_cast %steps : index to i32
  %only = tensor.from_elements %length : tensor<1xi32>
  %lengths = tensor.cast %only : tensor<1xi32> to tensor<?xi32>

  %scores = call @score(%hashes, %lengths, %table, %w, %r, %bias, %readout, %offset)
      : (tensor<?x?xi32>, tensor<?xi32>, tensor<65536x16xf32>, tensor<128x16xf32>,
         tensor<128x32xf32>, tensor<128xf32>, tensor<32xf32>, tensor<f32>) -> tensor<?xf32>
  %score = tensor.cast %scores : tensor<?xf32> to tensor<1xf32>
  return %score : tensor<1xf32>
}
