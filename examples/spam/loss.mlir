// The logistic loss of each text of a batch, whose sign is 1 for spam and -1
// for ham. Training compiles the adjoint of this.
func.func @main(
    %hashes: tensor<?x?xi32> {mx.name = "hashes", mx.unsigned},
    %lengths: tensor<?xi32> {mx.name = "lengths"},
    %signs: tensor<?xf32> {mx.name = "signs"},
    %table: tensor<65536x16xf32> {mx.name = "table"},
    %w: tensor<128x16xf32> {mx.name = "w"},
    %r: tensor<128x32xf32> {mx.name = "r"},
    %bias: tensor<128xf32> {mx.name = "bias"},
    %readout: tensor<32xf32> {mx.name = "readout"},
    %offset: tensor<f32> {mx.name = "offset"}) -> (tensor<?xf32> {mx.name = "loss"}) {
  %scores = call @score(%hashes, %lengths, %table, %w, %r, %bias, %readout, %offset)
      : (tensor<?x?xi32>, tensor<?xi32>, tensor<65536x16xf32>, tensor<128x16xf32>,
         tensor<128x32xf32>, tensor<128xf32>, tensor<32xf32>, tensor<f32>) -> tensor<?xf32>
  %losses = linalg.map ins(%scores, %signs : tensor<?xf32>, tensor<?xf32>) outs(%scores : tensor<?xf32>)
      (%score: f32, %sign: f32, %unused: f32) {
    %margin = arith.mulf %score, %sign : f32
    %error = arith.negf %margin : f32
    %odds = math.exp %error : f32
    %loss = math.log1p %odds : f32
    linalg.yield %loss : f32
  }
  return %losses : tensor<?xf32>
}
