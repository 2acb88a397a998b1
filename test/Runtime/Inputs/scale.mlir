// y = x * scale, and head = the first `count` rows of x * scale * scale.
#all = affine_map<(i, j) -> (i, j)>
#one = affine_map<(i, j) -> ()>
func.func @main(
    %x: tensor<?x2xf32> {mx.name = "x", mx.declared_shape = ["rows", 2]},
    %scale: tensor<f32> {mx.name = "scale", mx.default = dense<2.0> : tensor<f32>},
    %count: tensor<i64> {mx.name = "count", mx.default = dense<1> : tensor<i64>})
    -> (tensor<?x2xf32> {mx.name = "y"}, tensor<?x2xf32> {mx.name = "head"}) {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x2xf32>
  %wide = tensor.extract %count[] : tensor<i64>
  %kept = arith.index_cast %wide : i64 to index
  %fits = arith.cmpi ule, %kept, %rows : index
  cf.assert %fits, "count is out of range"
  %y = call @multiply(%x, %scale) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  %twice = call @multiply(%y, %scale) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  %head = tensor.extract_slice %twice[0, 0] [%kept, 2] [1, 1]
      : tensor<?x2xf32> to tensor<?x2xf32>
  return %y, %head : tensor<?x2xf32>, tensor<?x2xf32>
}

func.func private @multiply(%x: tensor<?x2xf32>, %by: tensor<f32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x2xf32>
  %empty = tensor.empty(%rows) : tensor<?x2xf32>
  %y = linalg.elementwise kind=#linalg.elementwise_kind<mul>
      indexing_maps = [#all, #one, #all]
      ins(%x, %by : tensor<?x2xf32>, tensor<f32>)
      outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
