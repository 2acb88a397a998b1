// reshapes: and casts.
func.func @main(%x: tensor<?x6xf64> {mx.name = "x"}) -> (tensor<?x3xf64> {mx.name = "y"}) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x6xf64>
  %0 = tensor.expand_shape %x [[0], [1, 2]] output_shape [%n, 2, 3] : tensor<?x6xf64> into tensor<?x2x3xf64>
  %1 = math.sin %0 : tensor<?x2x3xf64>
  %2 = tensor.cast %1 : tensor<?x2x3xf64> to tensor<?x?x3xf64>
  %3 = math.sin %2 : tensor<?x?x3xf64>
  %y = tensor.collapse_shape %3 [[0, 1], [2]] : tensor<?x?x3xf64> into tensor<?x3xf64>
  return %y : tensor<?x3xf64>
}

// -----
// slices: overlapping, strided, rank-reduced, and written over.
func.func @main(%x: tensor<4x6xf64> {mx.name = "x"})
    -> (tensor<4x6xf64> {mx.name = "y"}, tensor<3xf64> {mx.name = "z"}) {
  %a = tensor.extract_slice %x[1, 0] [1, 3] [1, 2] : tensor<4x6xf64> to tensor<3xf64>
  %b = tensor.extract_slice %x[1, 2] [3, 1] [1, 1] : tensor<4x6xf64> to tensor<3xf64>
  %z = arith.mulf %a, %b : tensor<3xf64>
  %y = tensor.insert_slice %z into %x[2, 1] [1, 3] [1, 1] : tensor<3xf64> into tensor<4x6xf64>
  return %y, %z : tensor<4x6xf64>, tensor<3xf64>
}

// -----
// tiles: two slices cover all of one input, and only part of the other.
func.func @main(%x: tensor<4xf64> {mx.name = "x"}, %w: tensor<5xf64> {mx.name = "w"})
    -> (tensor<2xf64> {mx.name = "y"}) {
  %a = tensor.extract_slice %x[0] [2] [1] : tensor<4xf64> to tensor<2xf64>
  %b = tensor.extract_slice %x[2] [2] [1] : tensor<4xf64> to tensor<2xf64>
  %c = tensor.extract_slice %w[0] [2] [1] : tensor<5xf64> to tensor<2xf64>
  %d = tensor.extract_slice %w[3] [2] [1] : tensor<5xf64> to tensor<2xf64>
  %0 = arith.mulf %a, %c : tensor<2xf64>
  %y = math.fma %b, %d, %0 : tensor<2xf64>
  return %y : tensor<2xf64>
}

// -----
// elements: extract, insert, from_elements, splat and generate.
func.func @main(%x: tensor<3xf64> {mx.name = "x"})
    -> (tensor<2x2xf64> {mx.name = "y"}, tensor<3xf64> {mx.name = "z"}) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f64
  %a = tensor.extract %x[%c0] : tensor<3xf64>
  %b = tensor.extract %x[%c2] : tensor<3xf64>
  %ab = arith.mulf %a, %b : f64
  %y = tensor.from_elements %a, %ab, %one, %a : tensor<2x2xf64>
  %written = tensor.insert %ab into %x[%c0] : tensor<3xf64>
  %same = tensor.splat %b : tensor<3xf64>
  %flipped = tensor.generate {
  ^bb0(%i: index):
    %j = arith.subi %c2, %i : index
    %e = tensor.extract %written[%j] : tensor<3xf64>
    tensor.yield %e : f64
  } : tensor<3xf64>
  %z = arith.mulf %same, %flipped : tensor<3xf64>
  return %y, %z : tensor<2x2xf64>, tensor<3xf64>
}

// -----
// joins: concat, and pads with a constant and with an active value.
func.func @main(%x: tensor<?x2xf64> {mx.name = "x"}, %s: tensor<f64> {mx.name = "s"})
    -> (tensor<?x5xf64> {mx.name = "y"}) {
  %one = arith.constant 1.0 : f64
  %ones = arith.constant dense<1.0> : tensor<2x2xf64>
  %e = tensor.extract %s[] : tensor<f64>
  %0 = tensor.concat dim(0) %x, %ones, %x : (tensor<?x2xf64>, tensor<2x2xf64>, tensor<?x2xf64>) -> tensor<?x2xf64>
  %1 = tensor.pad %0 low[1, 1] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f64
  } : tensor<?x2xf64> to tensor<?x4xf64>
  %2 = math.sin %1 : tensor<?x4xf64>
  %y = tensor.pad %2 low[0, 1] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %e : f64
  } : tensor<?x4xf64> to tensor<?x5xf64>
  return %y : tensor<?x5xf64>
}
