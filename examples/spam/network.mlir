// Hashes of characters -> 1- to 4-grams -> embedding -> LSTM -> maximum over
// time -> the log-odds of spam. Texts are the columns of %hashes.

#gram = affine_map<(t, n, e, g) -> (t, n, g)>
#embedded = affine_map<(t, n, e, g) -> (t, n, e)>

func.func private @score(%hashes: tensor<?x?xi32>, %lengths: tensor<?xi32>,
    %table: tensor<65536x16xf32>, %w: tensor<128x16xf32>, %r: tensor<128x32xf32>,
    %bias: tensor<128xf32>, %readout: tensor<32xf32>, %offset: tensor<f32>)
    -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %golden = arith.constant 0x9E3779B1 : i32
  %shift = arith.constant 16 : i32
  %steps = tensor.dim %hashes, %c0 : tensor<?x?xi32>
  %texts = tensor.dim %hashes, %c1 : tensor<?x?xi32>

  %grams = text.mix ["vector: 4 4  1 0 0 0  3 1031 0 0  5 1033 1048583 0  7 1039 1048589 1073741827"]
      %hashes : (tensor<?x?xi32>) -> tensor<?x?x4xi32>

  // The top 16 bits of a multiplicative hash choose each gram's row.
  %x.empty = tensor.empty(%steps, %texts) : tensor<?x?x16xf32>
  %x.zero = linalg.fill ins(%zero : f32) outs(%x.empty : tensor<?x?x16xf32>) -> tensor<?x?x16xf32>
  %x = linalg.generic {indexing_maps = [#gram, #embedded],
                       iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%grams : tensor<?x?x4xi32>) outs(%x.zero : tensor<?x?x16xf32>) {
  ^bb0(%gram: i32, %sum: f32):
    %spread = arith.muli %gram, %golden : i32
    %bucket = arith.shrui %spread, %shift : i32
    %row = arith.index_cast %bucket : i32 to index
    %column = linalg.index 2 : index
    %value = tensor.extract %table[%row, %column] : tensor<65536x16xf32>
    %next = arith.addf %sum, %value : f32
    linalg.yield %next : f32
  } -> tensor<?x?x16xf32>

  %y, %h, %c = lstm.sequence %x weights(%w, %r) bias(%bias) lengths(%lengths)
      : (tensor<?x?x16xf32>, tensor<128x16xf32>, tensor<128x32xf32>, tensor<128xf32>, tensor<?xi32>)
      -> (tensor<?x?x32xf32>, tensor<?x32xf32>, tensor<?x32xf32>)

  // The padding of %y is zero, so a maximum that starts from zero ignores it.
  %peak.empty = tensor.empty(%texts) : tensor<?x32xf32>
  %peak.zero = linalg.fill ins(%zero : f32) outs(%peak.empty : tensor<?x32xf32>) -> tensor<?x32xf32>
  %peak = linalg.reduce { arith.maximumf }
      ins(%y : tensor<?x?x32xf32>) outs(%peak.zero : tensor<?x32xf32>) dimensions = [0]

  %score.empty = tensor.empty(%texts) : tensor<?xf32>
  %score.offset = linalg.broadcast ins(%offset : tensor<f32>) outs(%score.empty : tensor<?xf32>) dimensions = [0]
  %score = linalg.matvec ins(%peak, %readout : tensor<?x32xf32>, tensor<32xf32>)
      outs(%score.offset : tensor<?xf32>) -> tensor<?xf32>
  return %score : tensor<?xf32>
}
