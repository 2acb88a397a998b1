#map = affine_map<(d0, d1) -> ()>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d1 floordiv 4, d2, 0, d1 mod 4)>
#map4 = affine_map<(d0, d1, d2) -> (d1 floordiv 4, d2, 1, d1 mod 4)>
#map5 = affine_map<(d0, d1, d2) -> (d1 floordiv 4, d2, 2, d1 mod 4)>
#map6 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map7 = affine_map<(d0, d1, d2) -> ()>
#map8 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d2 floordiv 4, d3, 0, d2 mod 4)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map12 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
module attributes {mx.metadata = {custom = {}, description = "", domain = "", graph_description = "", graph_name = "stream", producer_name = "", version = 0 : i64}} {
  func.func @main(%arg0: tensor<?x?x3xf32> {mx.declared_shape = ["T", "N", 3], mx.name = "x"}, %arg1: tensor<1x?x9xf32> {mx.declared_shape = [1, "N", 9], mx.name = "h", mx.state = "next", mx.state_sizes = [1, ["x", 1], 9]}) -> (tensor<?x?x2xf32> {mx.declared_shape = ["T", "N", 2], mx.name = "y"}, tensor<1x?x9xf32> {mx.declared_shape = [1, "N", 9], mx.name = "next"}) {
    %cst = arith.constant dense<[[[[0.196154445, -0.172017708, 0.000000e+00, 0.000000e+00]], [[-0.324590236, 0.174798653, 0.000000e+00, 0.000000e+00]], [[-0.137178048, -0.170104161, 0.000000e+00, 0.000000e+00]], [[0.443677753, -0.300701648, 0.000000e+00, 0.000000e+00]], [[0.0121736582, -0.475986809, 0.000000e+00, 0.000000e+00]], [[-0.336631894, 0.383418739, 0.000000e+00, 0.000000e+00]], [[0.289247543, 0.0568354912, 0.000000e+00, 0.000000e+00]], [[-0.277546614, 0.0577475838, 0.000000e+00, 0.000000e+00]], [[-0.487853467, 0.212993637, 0.000000e+00, 0.000000e+00]]]]> : tensor<1x9x1x4xf32>
    %cst_0 = arith.constant dense_resource<weights_e2cce22a> : tensor<3x9x1x4xf32>
    %cst_1 = arith.constant dense_resource<weights_92e687bb> : tensor<3x9x2x4xf32>
    %cst_2 = arith.constant dense_resource<weights_83a5fbf4> : tensor<3x3x3x4xf32>
    %cst_3 = arith.constant 1.000000e+00 : f32
    %cst_4 = arith.constant 0xFF800000 : f32
    %cst_5 = arith.constant 0.000000e+00 : f32
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %dim = tensor.dim %arg1, %c1 : tensor<1x?x9xf32>
    %dim_6 = tensor.dim %arg0, %c1 : tensor<?x?x3xf32>
    %dim_7 = tensor.dim %arg0, %c0 : tensor<?x?x3xf32>
    %0 = arith.cmpi eq, %dim, %dim_6 : index
    cf.assert %0, "GRU node 'all': dimension 1 of initial_h must match the node's other inputs"
    %collapsed = tensor.collapse_shape %arg1 [[0, 1], [2]] : tensor<1x?x9xf32> into tensor<?x9xf32>
    cf.assert %0, "GRU 'all': dimension 0 of the hidden state does not match the other operands"
    %extracted_slice = tensor.extract_slice %collapsed[0, 0] [%dim_6, 9] [1, 1] : tensor<?x9xf32> to tensor<?x9xf32>
    %1 = tensor.empty(%dim_7, %dim_6) : tensor<?x?x9xf32>
    %2 = tensor.empty(%dim_6) : tensor<?x9xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_5 : f32) outs(%2 : tensor<?x9xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x9xf32>
    %4:2 = scf.for %arg2 = %c0 to %dim_7 step %c1 iter_args(%arg3 = %1, %arg4 = %extracted_slice) -> (tensor<?x?x9xf32>, tensor<?x9xf32>) {
      %extracted_slice_10 = tensor.extract_slice %arg0[%arg2, 0, 0] [1, %dim_6, 3] [1, 1, 1] : tensor<?x?x3xf32> to tensor<?x3xf32>
      %15:3 = linalg.generic {indexing_maps = [#map2, #map3, #map4, #map5, #map6, #map6, #map6], iterator_types = ["parallel", "parallel", "reduction"]} ins(%extracted_slice_10, %cst_2, %cst_2, %cst_2 : tensor<?x3xf32>, tensor<3x3x3x4xf32>, tensor<3x3x3x4xf32>, tensor<3x3x3x4xf32>) outs(%3, %3, %3 : tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_11: f32, %in_12: f32, %in_13: f32, %out: f32, %out_14: f32, %out_15: f32):
        %23 = arith.mulf %in, %in_11 : f32
        %24 = arith.addf %out, %23 : f32
        %25 = arith.mulf %in, %in_12 : f32
        %26 = arith.addf %out_14, %25 : f32
        %27 = arith.mulf %in, %in_13 : f32
        %28 = arith.addf %out_15, %27 : f32
        linalg.yield %24, %26, %28 : f32, f32, f32
      } -> (tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>)
      %16:2 = linalg.generic {indexing_maps = [#map2, #map3, #map4, #map6, #map6], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg4, %cst_1, %cst_1 : tensor<?x9xf32>, tensor<3x9x2x4xf32>, tensor<3x9x2x4xf32>) outs(%15#0, %15#1 : tensor<?x9xf32>, tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_11: f32, %in_12: f32, %out: f32, %out_13: f32):
        %23 = arith.mulf %in, %in_11 : f32
        %24 = arith.addf %out, %23 : f32
        %25 = arith.mulf %in, %in_12 : f32
        %26 = arith.addf %out_13, %25 : f32
        linalg.yield %24, %26 : f32, f32
      } -> (tensor<?x9xf32>, tensor<?x9xf32>)
      %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%16#0 : tensor<?x9xf32>) outs(%2 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %23 = arith.negf %in : f32
        %24 = math.exp %23 : f32
        %25 = arith.addf %24, %cst_3 : f32
        %26 = arith.divf %cst_3, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %18 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%16#1 : tensor<?x9xf32>) outs(%2 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %23 = arith.negf %in : f32
        %24 = math.exp %23 : f32
        %25 = arith.addf %24, %cst_3 : f32
        %26 = arith.divf %cst_3, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %19 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%18, %arg4 : tensor<?x9xf32>, tensor<?x9xf32>) outs(%2 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %23 = arith.mulf %in, %in_11 : f32
        linalg.yield %23 : f32
      } -> tensor<?x9xf32>
      %20 = linalg.generic {indexing_maps = [#map2, #map3, #map6], iterator_types = ["parallel", "parallel", "reduction"]} ins(%19, %cst_0 : tensor<?x9xf32>, tensor<3x9x1x4xf32>) outs(%15#2 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %23 = arith.mulf %in, %in_11 : f32
        %24 = arith.addf %out, %23 : f32
        linalg.yield %24 : f32
      } -> tensor<?x9xf32>
      %21 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<?x9xf32>) outs(%2 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %out: f32):
        %23 = math.tanh %in : f32
        linalg.yield %23 : f32
      } -> tensor<?x9xf32>
      %22 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%17, %arg4, %21 : tensor<?x9xf32>, tensor<?x9xf32>, tensor<?x9xf32>) outs(%2 : tensor<?x9xf32>) {
      ^bb0(%in: f32, %in_11: f32, %in_12: f32, %out: f32):
        %23 = arith.subf %cst_3, %in : f32
        %24 = arith.mulf %in, %in_11 : f32
        %25 = arith.mulf %23, %in_12 : f32
        %26 = arith.addf %24, %25 : f32
        linalg.yield %26 : f32
      } -> tensor<?x9xf32>
      %inserted_slice = tensor.insert_slice %22 into %arg3[%arg2, 0, 0] [1, %dim_6, 9] [1, 1, 1] : tensor<?x9xf32> into tensor<?x?x9xf32>
      scf.yield %inserted_slice, %22 : tensor<?x?x9xf32>, tensor<?x9xf32>
    }
    %expanded = tensor.expand_shape %4#1 [[0, 1], [2]] output_shape [1, %dim_6, 9] : tensor<?x9xf32> into tensor<1x?x9xf32>
    %5 = tensor.empty(%dim_7, %dim_6) : tensor<?x?x2xf32>
    %6 = linalg.generic {indexing_maps = [#map7, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_5 : f32) outs(%5 : tensor<?x?x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x?x2xf32>
    %7 = linalg.generic {indexing_maps = [#map9, #map10, #map11], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%4#0, %cst : tensor<?x?x9xf32>, tensor<1x9x1x4xf32>) outs(%6 : tensor<?x?x2xf32>) attrs =  {mx.operator = "MatMul"} {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %15 = arith.mulf %in, %in_10 : f32
      %16 = arith.addf %out, %15 : f32
      linalg.yield %16 : f32
    } -> tensor<?x?x2xf32>
    %8 = tensor.empty(%dim_7, %dim_6) : tensor<?x?xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_4 : f32) outs(%8 : tensor<?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x?xf32>
    %10 = linalg.generic {indexing_maps = [#map8, #map6], iterator_types = ["parallel", "parallel", "reduction"]} ins(%7 : tensor<?x?x2xf32>) outs(%9 : tensor<?x?xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %out: f32):
      %15 = arith.maximumf %out, %in : f32
      linalg.yield %15 : f32
    } -> tensor<?x?xf32>
    %expanded_8 = tensor.expand_shape %10 [[0], [1, 2]] output_shape [%dim_7, %dim_6, 1] : tensor<?x?xf32> into tensor<?x?x1xf32>
    %11 = linalg.generic {indexing_maps = [#map8, #map12, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7, %expanded_8 : tensor<?x?x2xf32>, tensor<?x?x1xf32>) outs(%5 : tensor<?x?x2xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %15 = arith.subf %in, %in_10 : f32
      %16 = math.exp %15 : f32
      linalg.yield %16 : f32
    } -> tensor<?x?x2xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst_5 : f32) outs(%8 : tensor<?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<?x?xf32>
    %13 = linalg.generic {indexing_maps = [#map8, #map6], iterator_types = ["parallel", "parallel", "reduction"]} ins(%11 : tensor<?x?x2xf32>) outs(%12 : tensor<?x?xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %out: f32):
      %15 = arith.addf %out, %in : f32
      linalg.yield %15 : f32
    } -> tensor<?x?xf32>
    %expanded_9 = tensor.expand_shape %13 [[0], [1, 2]] output_shape [%dim_7, %dim_6, 1] : tensor<?x?xf32> into tensor<?x?x1xf32>
    %14 = linalg.generic {indexing_maps = [#map8, #map12, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11, %expanded_9 : tensor<?x?x2xf32>, tensor<?x?x1xf32>) outs(%5 : tensor<?x?x2xf32>) attrs =  {mx.operator = "Softmax"} {
    ^bb0(%in: f32, %in_10: f32, %out: f32):
      %15 = arith.divf %in, %in_10 : f32
      linalg.yield %15 : f32
    } -> tensor<?x?x2xf32>
    return %14, %expanded : tensor<?x?x2xf32>, tensor<1x?x9xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights_e2cce22a: "0x08000000968399BC14F1FC3E78FA35BEF13E7A3E8987A03E34F88F3E17E1973E1429B43E72A2D23D06FE6CBCC0A18CBEF2DDB8BE0ED81E3E01759EBD25FF0CBE37AD503E47CFD33E784BC13EF710A9BDA067A43EE094DEBE008DD3BE849D293D34B2F63E9383AB3EBA6B553E8057C6BE5105B03E180BF2BD130C943E2792BEBD0F6E9BBD2CA432BE4530993E97D8FFBEC299F53E15AEF23E2FC3903DF516DE3EB3BA033D79F9703B87F3CFBEB8773C3E8861A03EBFC3813EF073DEBDACC6A53E2278FE3E88E2D33E9E3EDABE8829CB3E290819BE3767C3BC803DC3BCB3A3AA3DE16FA8BE3142BA3ED35992BD8468EBBE9AD9DDBDFD674E3E8B2F9CBD0190583EC58F813E850553BE3DBEB03D6D5D8D3D15EB78BDB809893EB12EC1BEDDE3A63EA100B53DDFCABEBE000000000000000000000000EC8C673E000000000000000000000000143261BE00000000000000000000000060679EBE00000000000000000000000095D4B93E000000000000000000000000DFEA833D00000000000000000000000026F87DBC000000000000000000000000A132CC3E0000000000000000000000002EF6D3BE000000000000000000000000",
      weights_92e687bb: "0x08000000FFE728BB4FD7DA3E2F0EA53E2E42EBBE64B036BCCF65FD3EDBADB83E956EA03D0E20F03C0694EF3E5EF0A3BC08936D3EDFF2F33E4C793CBEFC7581BE069B9CBE8152923E6A78F8BE6B0689BE853CEA3D65278D3E8673A2BE88AEB7BE9C2CD53CEAC8AEBD092FBA3E17909A3E187AF1BEE5BA43BE399CC23EB2242E3E2FFABF3C761C703E325FF63EF2D8D83E267B603EE8AF6BBE6DEA9F3EF6C45B3E0777D2BED735583E7417EA3E8C7B6FBEEFCFF7BEE4EAB93E33EB2B3E0A78AABE31C1F63EED36DD3E34D5B3BEAF791F3D2712843EB23AC33E31B5EA3E12E6D5BDDB37923D8D27C5BE67FCF13E027C6ABDF709513C576A2F3C43F7D93E0B0DD23EFAB7FCBEF0826A3EA2A5C73E4DAEDC3E8CB3DB3EF1701FBEDB347E3E5F7F7B3DAD988B3E6F2ADEBE72B7C63E6763B2BD8277BFBD3EDFF43E0C00DBBE5C3EBF3EA449093E23C1AE3ED85A8CBEC0E0A23E24E6D13EC70DB83DC0F8E3B767EAE2BC6FAD60BBCFDADDBE5E3AC0BEE98A013E23F3E9BE61A538BEB1F4793E2F43D33E0A44ACBE346D1FBED2BF58BE3A0CEB3EC239A53EFDFE9FBE8942A5BE4A26883E2EE7313E8ABF8EBD4A61B03DDABA05BE224BADBDD2AA303E453DE5BD58A5D43EA6593ABEB09FEE3E018E5D3D2B7F573D11DCA83EE21A9CBE29CCDFBE08C5BEBEE4F0573ED1E67E3D69929E3E555BC03D3CE7FABED41A9F3D504D673EF655DABE736222BD33EC76BEA2B5773D3A53B23E57310ABEC662D13D1610D3BE33FEDBBEBBC5F43B154384BE1CA858BE7E84B5BECEBDD7BEB8C2EC3E29DAD6BD78DABC3E114F943EFF461C3E000000000000000000000000AA83D0BE0000000000000000000000001A9467BE000000000000000000000000234CA13D00000000000000000000000006844F3E00000000000000000000000005049BBE000000000000000000000000F139E33E0000000000000000000000001AC49D3E000000000000000000000000D411BFBE0000000000000000000000001EBF36BC00000000000000000000000039C4BA3E0000000000000000000000004636FA3E000000000000000000000000EA8DE1BE0000000000000000000000004155A2BE000000000000000000000000972EF4BD000000000000000000000000D810ED3E0000000000000000000000009ED28FBD000000000000000000000000CC119A3E000000000000000000000000",
      weights_83a5fbf4: "0x08000000AF3F0C3EB189F7BEDC63DA3DD0C1DE3E0D30F63E2EF8403ED7CD623ED01268BCEED027BED1B7973E537AC3BD4E85A43D08BD6BBEF564A03E25016B3E8FB7A13EB8FE3D3E2A7DE3BDDEB3CF3CF36AC73E920EB3BE44E989BE805C9ABE9A224EBE8505EBBEB354D33E1EB0323D0F99FEBEFF111A3EA2D4BABEF44F42BEF43ADE3EF3684BBD775DE5BED188D1BE6D1F303EB1FDB63E7710A6BE53184DBEF15DC0BE239E11BE6020C13D0AD2C73EF1FBD4BE1DD999BE86FCC9BE163774BDBC2199BDDFCDEEBE96F2B93E2A569EBD2BB82E3E3B7E923D9AFA25BE00B28BBE5550AA3EA65CE23EED34043E16C0E83E7832F63DCC2A6B3E3ED3293D1680F1BED9B8163EDF6736BEDCF6DDBD8B49FC3D8DFE923E8F200ABE00B4DA3E9A7EDAB84A7DFD3E084FEC3D0000000000000000000000005E7185BE000000000000000000000000F2DBE53E000000000000000000000000763AEEBD0000000000000000000000008BC2C03E000000000000000000000000B5A723BD0000000000000000000000004D92FE3E0000000000000000000000005F03E2BE00000000000000000000000009F5833E000000000000000000000000"
    }
  }
#-}
