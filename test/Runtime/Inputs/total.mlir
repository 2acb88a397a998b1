// Returns a running total as it was, and with x added.
func.func @main(%total: tensor<?xf32> {mx.name = "total"},
                %x: tensor<?xf32> {mx.name = "x"})
    -> (tensor<?xf32> {mx.name = "next"}, tensor<?xf32> {mx.name = "before"}) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %held = tensor.dim %total, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %size, %held : index
  cf.assert %same, "x and total differ in size"
  %empty = tensor.empty(%size) : tensor<?xf32>
  %next = linalg.add ins(%total, %x : tensor<?xf32>, tensor<?xf32>)
      outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %next, %total : tensor<?xf32>, tensor<?xf32>
}
