// named_ops: a product that reads one tensor twice, onto a broadcast bias.
!m = tensor<?x?xf64>
func.func @main(%x: !m {mx.name = "x"}, %b: tensor<?xf64> {mx.name = "b"}) -> (!m {mx.name = "y"}) {
  %0 = linalg.broadcast ins(%b : tensor<?xf64>) outs(%x : !m) dimensions = [0]
  %1 = linalg.transpose ins(%x : !m) outs(%x : !m) permutation = [1, 0]
  %2 = linalg.matmul ins(%1, %x : !m, !m) outs(%0 : !m) -> !m
  %y = linalg.softmax dimension(1) ins(%2 : !m) outs(%x : !m) -> !m
  return %y : !m
}

// -----
// maps: two results, a read init, a unit broadcast, a diagonal and an index.
#id = affine_map<(i, j) -> (i, j)>
!m = tensor<3x3xf64>
func.func @main(%x: !m {mx.name = "x"}, %r: tensor<1x3xf64> {mx.name = "r"}, %o: !m {mx.name = "o"})
    -> (!m {mx.name = "y"}, !m {mx.name = "z"}) {
  %y, %z = linalg.generic {
      indexing_maps = [#id, affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> (j, j)>,
                       #id, affine_map<(i, j) -> (j, i)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %r, %x : !m, tensor<1x3xf64>, !m) outs(%o, %o : !m, !m) {
  ^bb0(%a: f64, %b: f64, %c: f64, %old: f64, %unused: f64):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i64
    %f = arith.sitofp %n : i64 to f64
    %0 = math.fma %a, %b, %old : f64
    %1 = math.tanh %0 : f64
    %2 = arith.mulf %1, %f : f64
    %3 = arith.mulf %2, %c : f64
    linalg.yield %1, %3 : f64, f64
  } -> (!m, !m)
  return %y, %z : !m, !m
}

// -----
// windows: a strided, dilated convolution, and both kinds of pooling.
!out = tensor<1x3x2x2xf64>
func.func @main(%x: tensor<1x2x7x7xf64> {mx.name = "x"}, %w: tensor<3x2x3x3xf64> {mx.name = "w"})
    -> (!out {mx.name = "largest"}, !out {mx.name = "total"}) {
  %zeros = arith.constant dense<0.0> : tensor<1x3x3x3xf64>
  %none = arith.constant dense<0.0> : !out
  %lowest = arith.constant dense<0xFFF0000000000000> : !out
  %window = tensor.empty() : tensor<2x2xf64>
  %0 = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %w : tensor<1x2x7x7xf64>, tensor<3x2x3x3xf64>) outs(%zeros : tensor<1x3x3x3xf64>) -> tensor<1x3x3x3xf64>
  %largest = linalg.pooling_nchw_max ins(%0, %window : tensor<1x3x3x3xf64>, tensor<2x2xf64>) outs(%lowest : !out) -> !out
  %total = linalg.pooling_nchw_sum ins(%0, %window : tensor<1x3x3x3xf64>, tensor<2x2xf64>) outs(%none : !out) -> !out
  return %largest, %total : !out, !out
}

// -----
// reductions: a product, and a minimum that starts from an active value.
!v = tensor<3xf64>
func.func @main(%x: tensor<3x?xf64> {mx.name = "x"}, %s: !v {mx.name = "s"})
    -> (!v {mx.name = "product"}, !v {mx.name = "least"}) {
  %product = linalg.reduce { arith.mulf } ins(%x : tensor<3x?xf64>) outs(%s : !v) dimensions = [1]
  %least = linalg.reduce { arith.minimumf } ins(%x : tensor<3x?xf64>) outs(%product : !v) dimensions = [1]
  return %product, %least : !v, !v
}

// -----
// gathers: of rows with repeats, of elements, and under a condition.
!table = tensor<4x3xf64>
!rows = tensor<6x3xf64>
#traits = {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
           iterator_types = ["parallel", "parallel"]}
func.func @main(%t: !table {mx.name = "t"}, %ids: tensor<6xi64> {mx.name = "ids"})
    -> (!rows {mx.name = "y"}, !rows {mx.name = "z"}) {
  %c0 = arith.constant 0 : index
  %scale = tensor.extract %t[%c0, %c0] : !table
  %empty = tensor.empty() : !rows
  %y = linalg.generic #traits ins(%ids : tensor<6xi64>) outs(%empty : !rows) {
  ^bb0(%id: i64, %out: f64):
    %row = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    %a = tensor.extract %t[%row, %j] : !table
    %b = tensor.extract %t[%j, %j] : !table
    %0 = math.fma %a, %b, %scale : f64
    linalg.yield %0 : f64
  } -> !rows
  %z = linalg.generic #traits ins(%ids : tensor<6xi64>) outs(%empty : !rows) {
  ^bb0(%id: i64, %out: f64):
    %row = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    %inside = arith.cmpi uge, %row, %j : index
    %0 = scf.if %inside -> f64 {
      %k = arith.subi %row, %j : index
      %a = tensor.extract %t[%k, %j] : !table
      %s = math.sin %a : f64
      scf.yield %s : f64
    } else {
      scf.yield %scale : f64
    }
    linalg.yield %0 : f64
  } -> !rows
  return %y, %z : !rows, !rows
}
