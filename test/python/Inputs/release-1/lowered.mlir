#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map5 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map6 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map7 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map8 = affine_map<(d0, d1) -> (d0, d1)>
module attributes {mx.metadata = {custom = {}, description = "", domain = "", graph_description = "", graph_name = "stream", producer_name = "", version = 0 : i64}} {
  func.func @main(%arg0: tensor<?x?x3xf32> {mx.declared_shape = ["T", "N", 3], mx.name = "x"}, %arg1: tensor<1x?x9xf32> {mx.declared_shape = [1, "N", 9], mx.name = "h", mx.state = "next", mx.state_sizes = [1, ["x", 1], 9]}) -> (tensor<?x?x2xf32> {mx.declared_shape = ["T", "N", 2], mx.name = "y"}, tensor<1x?x9xf32> {mx.declared_shape = [1, "N", 9], mx.name = "next"}) {
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant dense<[[0.196154445, -0.172017708], [-0.324590236, 0.174798653], [-0.137178048, -0.170104161], [0.443677753, -0.300701648], [0.0121736582, -0.475986809], [-0.336631894, 0.383418739], [0.289247543, 0.0568354912], [-0.277546614, 0.0577475838], [-0.487853467, 0.212993637]]> : tensor<9x2xf32>
    %cst_2 = arith.constant dense_resource<weights_f6b06098> : tensor<1x27x9xf32>
    %cst_3 = arith.constant dense_resource<weights_84087c2d> : tensor<1x27x3xf32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %dim = tensor.dim %arg1, %c1 : tensor<1x?x9xf32>
    %dim_4 = tensor.dim %arg0, %c1 : tensor<?x?x3xf32>
    %dim_5 = tensor.dim %arg0, %c0 : tensor<?x?x3xf32>
    %0 = arith.cmpi eq, %dim, %dim_4 : index
    cf.assert %0, "GRU node 'all': dimension 1 of initial_h must match the node's other inputs"
    %collapsed = tensor.collapse_shape %cst_3 [[0, 1], [2]] : tensor<1x27x3xf32> into tensor<27x3xf32>
    %collapsed_6 = tensor.collapse_shape %cst_2 [[0, 1], [2]] : tensor<1x27x9xf32> into tensor<27x9xf32>
    %collapsed_7 = tensor.collapse_shape %arg1 [[0, 1], [2]] : tensor<1x?x9xf32> into tensor<?x9xf32>
    %1:2 = call @gru(%arg0, %collapsed, %collapsed_6, %collapsed_7) : (tensor<?x?x3xf32>, tensor<27x3xf32>, tensor<27x9xf32>, tensor<?x9xf32>) -> (tensor<?x?x9xf32>, tensor<?x9xf32>)
    %expanded = tensor.expand_shape %1#1 [[0, 1], [2]] output_shape [1, %dim_4, 9] : tensor<?x9xf32> into tensor<1x?x9xf32>
    %2 = tensor.empty(%dim_5, %dim_4) : tensor<?x?x2xf32>
    %3 = linalg.fill {mx.operator = "MatMul"} ins(%cst_0 : f32) outs(%2 : tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%1#0, %cst_1 : tensor<?x?x9xf32>, tensor<9x2xf32>) outs(%3 : tensor<?x?x2xf32>) attrs =  {mx.operator = "MatMul"} {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %12 = arith.mulf %in, %in_10 : f32
      %13 = arith.addf %out, %12 : f32
      linalg.yield %13 : f32
    } -> tensor<?x?x2xf32>
    %5 = tensor.empty(%dim_5, %dim_4) : tensor<?x?xf32>
    %6 = linalg.fill {mx.operator = "Softmax"} ins(%cst : f32) outs(%5 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %7 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%4 : tensor<?x?x2xf32>) outs(%6 : tensor<?x?xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %out: f32):
      %12 = arith.maximumf %out, %in : f32
      linalg.yield %12 : f32
    } -> tensor<?x?xf32>
    %expanded_8 = tensor.expand_shape %7 [[0], [1, 2]] output_shape [%dim_5, %dim_4, 1] : tensor<?x?xf32> into tensor<?x?x1xf32>
    %8 = linalg.generic {indexing_maps = [#map3, #map5, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%4, %expanded_8 : tensor<?x?x2xf32>, tensor<?x?x1xf32>) outs(%2 : tensor<?x?x2xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %12 = arith.subf %in, %in_10 : f32
      %13 = math.exp %12 : f32
      linalg.yield %13 : f32
    } -> tensor<?x?x2xf32>
    %9 = linalg.fill {mx.operator = "Softmax"} ins(%cst_0 : f32) outs(%5 : tensor<?x?xf32>) -> tensor<?x?xf32>
    %10 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%8 : tensor<?x?x2xf32>) outs(%9 : tensor<?x?xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %out: f32):
      %12 = arith.addf %out, %in : f32
      linalg.yield %12 : f32
    } -> tensor<?x?xf32>
    %expanded_9 = tensor.expand_shape %10 [[0], [1, 2]] output_shape [%dim_5, %dim_4, 1] : tensor<?x?xf32> into tensor<?x?x1xf32>
    %11 = linalg.generic {indexing_maps = [#map3, #map5, #map3], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %expanded_9 : tensor<?x?x2xf32>, tensor<?x?x1xf32>) outs(%2 : tensor<?x?x2xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %12 = arith.divf %in, %in_10 : f32
      linalg.yield %12 : f32
    } -> tensor<?x?x2xf32>
    return %11, %expanded : tensor<?x?x2xf32>, tensor<1x?x9xf32>
  }
  func.func private @gru(%arg0: tensor<?x?x3xf32>, %arg1: tensor<27x3xf32>, %arg2: tensor<27x9xf32>, %arg3: tensor<?x9xf32>) -> (tensor<?x?x9xf32>, tensor<?x9xf32>) attributes {mx.attributes = {operandSegmentSizes = array<i32: 1, 1, 1, 0, 0, 1, 0>}, mx.operator = "GRU"} {
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg3, %c0 : tensor<?x9xf32>
    %c1 = arith.constant 1 : index
    %dim_0 = tensor.dim %arg0, %c1 : tensor<?x?x3xf32>
    %c0_1 = arith.constant 0 : index
    %dim_2 = tensor.dim %arg0, %c0_1 : tensor<?x?x3xf32>
    %0 = arith.cmpi eq, %dim, %dim_0 : index
    cf.assert %0, "GRU 'all': dimension 0 of the hidden state does not match the other operands"
    %extracted_slice = tensor.extract_slice %arg3[0, 0] [%dim_0, 9] [1, 1] : tensor<?x9xf32> to tensor<?x9xf32>
    %extracted_slice_3 = tensor.extract_slice %arg1[0, 0] [9, 3] [1, 1] : tensor<27x3xf32> to tensor<9x3xf32>
    %extracted_slice_4 = tensor.extract_slice %arg2[0, 0] [9, 9] [1, 1] : tensor<27x9xf32> to tensor<9x9xf32>
    %extracted_slice_5 = tensor.extract_slice %arg1[9, 0] [9, 3] [1, 1] : tensor<27x3xf32> to tensor<9x3xf32>
    %extracted_slice_6 = tensor.extract_slice %arg2[9, 0] [9, 9] [1, 1] : tensor<27x9xf32> to tensor<9x9xf32>
    %extracted_slice_7 = tensor.extract_slice %arg1[18, 0] [9, 3] [1, 1] : tensor<27x3xf32> to tensor<9x3xf32>
    %extracted_slice_8 = tensor.extract_slice %arg2[18, 0] [9, 9] [1, 1] : tensor<27x9xf32> to tensor<9x9xf32>
    %c0_9 = arith.constant 0 : index
    %c1_10 = arith.constant 1 : index
    %1 = tensor.empty(%dim_2, %dim_0) : tensor<?x?x9xf32>
    %2:2 = scf.for %arg4 = %c0_9 to %dim_2 step %c1_10 iter_args(%arg5 = %1, %arg6 = %extracted_slice) -> (tensor<?x?x9xf32>, tensor<?x9xf32>) {
      %extracted_slice_11 = tensor.extract_slice %arg0[%arg4, 0, 0] [1, %dim_0, 3] [1, 1, 1] : tensor<?x?x3xf32> to tensor<?x3xf32>
      %cst = arith.constant 0.000000e+00 : f32
      %3 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<?x9xf32>) -> tensor<?x9xf32>
      %5 = linalg.generic {indexing_maps = [#map6, #map7, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%extracted_slice_11, %extracted_slice_3 : tensor<?x3xf32>, tensor<9x3xf32>) outs(%4 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        %26 = arith.addf %out, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %6 = linalg.generic {indexing_maps = [#map6, #map7, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg6, %extracted_slice_4 : tensor<?x9xf32>, tensor<9x9xf32>) outs(%5 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        %26 = arith.addf %out, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %7 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %8 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<?x9xf32>) outs(%7 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %cst_14 = arith.constant 1.000000e+00 : f32
        %25 = arith.negf %in : f32
        %26 = math.exp %25 : f32
        %27 = arith.addf %26, %cst_14 : f32
        %28 = arith.divf %cst_14, %27 : f32
        linalg.yield %28 : f32
      } -> tensor<?x9xf32>
      %cst_12 = arith.constant 0.000000e+00 : f32
      %9 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %10 = linalg.fill ins(%cst_12 : f32) outs(%9 : tensor<?x9xf32>) -> tensor<?x9xf32>
      %11 = linalg.generic {indexing_maps = [#map6, #map7, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%extracted_slice_11, %extracted_slice_5 : tensor<?x3xf32>, tensor<9x3xf32>) outs(%10 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        %26 = arith.addf %out, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %12 = linalg.generic {indexing_maps = [#map6, #map7, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg6, %extracted_slice_6 : tensor<?x9xf32>, tensor<9x9xf32>) outs(%11 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        %26 = arith.addf %out, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %13 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %14 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<?x9xf32>) outs(%13 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %cst_14 = arith.constant 1.000000e+00 : f32
        %25 = arith.negf %in : f32
        %26 = math.exp %25 : f32
        %27 = arith.addf %26, %cst_14 : f32
        %28 = arith.divf %cst_14, %27 : f32
        linalg.yield %28 : f32
      } -> tensor<?x9xf32>
      %15 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %16 = linalg.generic {indexing_maps = [#map8, #map8, #map8], iterator_types = ["parallel", "parallel"]} ins(%14, %arg6 : tensor<?x9xf32>, tensor<?x9xf32>) outs(%15 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        linalg.yield %25 : f32
      } -> tensor<?x9xf32>
      %cst_13 = arith.constant 0.000000e+00 : f32
      %17 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %18 = linalg.fill ins(%cst_13 : f32) outs(%17 : tensor<?x9xf32>) -> tensor<?x9xf32>
      %19 = linalg.generic {indexing_maps = [#map6, #map7, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%extracted_slice_11, %extracted_slice_7 : tensor<?x3xf32>, tensor<9x3xf32>) outs(%18 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        %26 = arith.addf %out, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %20 = linalg.generic {indexing_maps = [#map6, #map7, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%16, %extracted_slice_8 : tensor<?x9xf32>, tensor<9x9xf32>) outs(%19 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %out: f32):
        %25 = arith.mulf %in, %in_14 : f32
        %26 = arith.addf %out, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %21 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %22 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<?x9xf32>) outs(%21 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %25 = math.tanh %in : f32
        linalg.yield %25 : f32
      } -> tensor<?x9xf32>
      %23 = tensor.empty(%dim_0) : tensor<?x9xf32>
      %24 = linalg.generic {indexing_maps = [#map8, #map8, #map8, #map8], iterator_types = ["parallel", "parallel"]} ins(%8, %arg6, %22 : tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>) outs(%23 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_14: f32, %in_15: f32, %out: f32):
        %cst_16 = arith.constant 1.000000e+00 : f32
        %25 = arith.subf %cst_16, %in : f32
        %26 = arith.mulf %in, %in_14 : f32
        %27 = arith.mulf %25, %in_15 : f32
        %28 = arith.addf %26, %27 : f32
        linalg.yield %28 : f32
      } -> tensor<?x9xf32>
      %inserted_slice = tensor.insert_slice %24 into %arg5[%arg4, 0, 0] [1, %dim_0, 9] [1, 1, 1] : tensor<?x9xf32> into tensor<?x?x9xf32>
      scf.yield %inserted_slice, %24 : tensor<?x?x9xf32>, tensor<?x9xf32>
    }
    return %2#0, %2#1 : tensor<?x?x9xf32>, tensor<?x9xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights_f6b06098: "0x08000000FFE728BB0E20F03C8152923EEAC8AEBD761C703ED735583EED36DD3E8D27C5BEF0826A3E4FD7DA3E0694EF3E6A78F8BE092FBA3E325FF63E7417EA3E34D5B3BE67FCF13EA2A5C73E2F0EA53E5EF0A3BC6B0689BE17909A3EF2D8D83E8C7B6FBEAF791F3D027C6ABD4DAEDC3E2E42EBBE08936D3E853CEA3D187AF1BE267B603EEFCFF7BE2712843EF709513C8CB3DB3E6F2ADEBE23C1AE3ECFDADDBE346D1FBE8ABF8EBDB09FEE3ED1E67E3D33EC76BE154384BE72B7C63ED85A8CBE5E3AC0BED2BF58BE4A61B03D018E5D3D69929E3EA2B5773D1CA858BE6763B2BDC0E0A23EE98A013E3A0CEB3EDABA05BE2B7F573D555BC03D3A53B23E7E84B5BE8277BFBD24E6D13E23F3E9BEC239A53E224BADBD11DCA83E3CE7FABE57310ABECEBDD7BEFF461C3E1A9467BE06844F3EF139E33ED411BFBE39C4BA3EEA8DE1BE972EF4BD9ED28FBD64B036BCDFF2F33E65278D3EE5BA43BEE8AF6BBEE4EAB93EB23AC33E576A2F3CF1701FBECF65FD3E4C793CBE8673A2BE399CC23E6DEA9F3E33EB2B3E31B5EA3E43F7D93EDB347E3EDBADB83EFC7581BE88AEB7BEB2242E3EF6C45B3E0A78AABE12E6D5BD0B0DD23E5F7F7B3D956EA03D069B9CBE9C2CD53C2FFABF3C0777D2BE31C1F63EDB37923DFAB7FCBEAD988B3E3EDFF43EC70DB83D61A538BEFDFE9FBED2AA303EE21A9CBED41A9F3DC662D13DB8C2EC3E0C00DBBEC0F8E3B7B1F4793E8942A5BE453DE5BD29CCDFBE504D673E1610D3BE29DAD6BD5C3EBF3E67EAE2BC2F43D33E4A26883E58A5D43E08C5BEBEF655DABE33FEDBBE78DABC3EA449093E6FAD60BB0A44ACBE2EE7313EA6593ABEE4F0573E736222BDBBC5F43B114F943EAA83D0BE234CA13D05049BBE1AC49D3E1EBF36BC4636FA3E4155A2BED810ED3ECC119A3E968399BC8987A03E72A2D23D0ED81E3E47CFD33EE094DEBE9383AB3E180BF2BD2CA432BE14F1FC3E34F88F3E06FE6CBC01759EBD784BC13E008DD3BEBA6B553E130C943E4530993E78FA35BE17E1973EC0A18CBE25FF0CBEF710A9BD849D293D8057C6BE2792BEBD97D8FFBEF13E7A3E1429B43EF2DDB8BE37AD503EA067A43E34B2F63E5105B03E0F6E9BBDC299F53E15AEF23E79F9703BBFC3813E88E2D33E3767C3BC3142BA3EFD674E3E850553BEB809893E2FC3903D87F3CFBEF073DEBD9E3EDABE803DC3BCD35992BD8B2F9CBD3DBEB03DB12EC1BEF516DE3EB8773C3EACC6A53E8829CB3EB3A3AA3D8468EBBE0190583E6D5D8D3DDDE3A63EB3BA033D8861A03E2278FE3E290819BEE16FA8BE9AD9DDBDC58F813E15EB78BDA100B53DDFCABEBEEC8C673E143261BE60679EBE95D4B93EDFEA833D26F87DBCA132CC3E2EF6D3BE",
      weights_84087c2d: "0x08000000AF3F0C3E08BD6BBE8505EBBEB189F7BEF564A03EB354D33EDC63DA3D25016B3E1EB0323DD0C1DE3E8FB7A13E0F99FEBEB1FDB63EDFCDEEBECC2A6B3E7710A6BE96F2B93E3ED3293D53184DBE2A569EBD1680F1BEF15DC0BE2BB82E3ED9B8163E084FEC3D763AEEBD4D92FE3E0D30F63EB8FE3D3EFF111A3E2EF8403E2A7DE3BDA2D4BABED7CD623EDEB3CF3CF44F42BED01268BCF36AC73EF43ADE3E239E11BE3B7E923DDF6736BE6020C13D9AFA25BEDCF6DDBD0AD2C73E00B28BBE8B49FC3DF1FBD4BE5550AA3E8DFE923E5E7185BE8BC2C03E5F03E2BEEED027BE920EB3BEF3684BBDD1B7973E44E989BE775DE5BE537AC3BD805C9ABED188D1BE4E85A43D9A224EBE6D1F303E1DD999BEA65CE23E8F200ABE86FCC9BEED34043E00B4DA3E163774BD16C0E83E9A7EDAB8BC2199BD7832F63D4A7DFD3EF2DBE53EB5A723BD09F5833E"
    }
  }
#-}
