// The difference of each sample from the next.
func.func @main(%x: tensor<?xf32> {mx.name = "x"})
    -> (tensor<?xf32> {mx.name = "y"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = tensor.dim %x, %c0 : tensor<?xf32>
  %isEnough = arith.cmpi sge, %length, %c1 : index
  cf.assert %isEnough, "there is no sample"
  %shorter = arith.subi %length, %c1 : index
  %early = tensor.extract_slice %x[0] [%shorter] [1] : tensor<?xf32> to tensor<?xf32>
  %late = tensor.extract_slice %x[1] [%shorter] [1] : tensor<?xf32> to tensor<?xf32>
  %y = arith.subf %late, %early : tensor<?xf32>
  return %y : tensor<?xf32>
}
