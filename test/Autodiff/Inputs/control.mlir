// scalar_loop: bounds from the data, a step of 2, and values that swap places.
func.func @main(%x: tensor<f64> {mx.name = "x"}, %n: tensor<i64> {mx.name = "n"})
    -> (tensor<f64> {mx.name = "y"}) {
  %c2 = arith.constant 2 : i64
  %c9 = arith.constant 9 : i64
  %one = arith.constant 1.0 : f64
  %a = tensor.extract %x[] : tensor<f64>
  %first = tensor.extract %n[] : tensor<i64>
  %r:3 = scf.for %i = %first to %c9 step %c2 iter_args(%p = %one, %q = %a, %s = %one) -> (f64, f64, f64) : i64 {
    %f = arith.sitofp %i : i64 to f64
    %0 = math.fma %p, %q, %f : f64
    %1 = math.sin %0 : f64
    %2 = math.fma %1, %a, %s : f64
    scf.yield %2, %p, %a : f64, f64, f64
  }
  %none = scf.for %i = %c9 to %first step %c2 iter_args(%p = %r#0) -> f64 : i64 {
    %0 = arith.mulf %p, %p : f64
    scf.yield %0 : f64
  }
  %y = tensor.from_elements %none : tensor<f64>
  return %y : tensor<f64>
}

// -----
// nested_loops: the inner trip count is fixed in one, and varies in the other.
!v = tensor<?xf64>
func.func @main(%x: !v {mx.name = "x"}) -> (!v {mx.name = "y"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !v
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> !v {
    %a = scf.for %j = %c0 to %n step %c1 iter_args(%g = %h) -> !v {
      %0 = math.fma %g, %x, %h : !v
      %1 = math.tanh %0 : !v
      scf.yield %1 : !v
    }
    %b = scf.for %j = %c0 to %i step %c1 iter_args(%g = %a) -> !v {
      %0 = math.cos %g : !v
      scf.yield %0 : !v
    }
    scf.yield %b : !v
  }
  return %y : !v
}

// -----
// branches: in a loop, so that both are taken, with sizes of their own.
!v = tensor<?xf64>
func.func @main(%x: !v {mx.name = "x"}, %w: tensor<5x5xf64> {mx.name = "w"}) -> (!v {mx.name = "y"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%h = %x) -> !v {
    %odd = arith.index_cast %i : index to i1
    %next = scf.if %odd -> !v {
      %0 = linalg.matvec ins(%w, %h : tensor<5x5xf64>, !v) outs(%x : !v) -> !v
      %1 = math.sin %0 : !v
      scf.yield %1 : !v
    } else {
      %0 = arith.mulf %h, %h : !v
      scf.yield %0 : !v
    }
    scf.yield %next : !v
  }
  return %y : !v
}

// -----
// batch_major: time is the second dimension, read forwards and backwards.
!seq = tensor<2x?x3xf64>
!h = tensor<2x3xf64>
!w = tensor<3x3xf64>
func.func @main(%x: !seq {mx.name = "x"}, %z: !seq {mx.name = "z"}, %w: !w {mx.name = "w"},
                %s: !h {mx.name = "s"}) -> (!seq {mx.name = "y"}) {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !seq
  %r:2 = scf.for %t = %c1 to %n step %c1 iter_args(%h = %s, %y = %z) -> (!h, !seq) {
    %back = arith.subi %n, %t : index
    %a = tensor.extract_slice %x[0, %t, 0] [2, 1, 3] [1, 1, 1] : !seq to !h
    %b = tensor.extract_slice %z[0, %back, 0] [2, 1, 3] [1, 1, 1] : !seq to !h
    %0 = linalg.matmul ins(%a, %w : !h, !w) outs(%h : !h) -> !h
    %1 = linalg.matmul ins(%b, %w : !h, !w) outs(%0 : !h) -> !h
    %2 = linalg.matmul ins(%s, %w : !h, !w) outs(%1 : !h) -> !h
    %3 = math.sin %2 : !h
    %4 = tensor.insert_slice %3 into %y[0, %t, 0] [2, 1, 3] [1, 1, 1] : !h into !seq
    scf.yield %3, %4 : !h, !seq
  }
  return %r#1 : !seq
}

// -----
// while_loop: the data decides when to stop, and the output grows.
!v = tensor<?xf64>
func.func @main(%x: tensor<2xf64> {mx.name = "x"}) -> (!v {mx.name = "y"}) {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 50.0 : f64
  %ones = arith.constant dense<1.0> : tensor<2xf64>
  %none = tensor.empty(%c0) : !v
  %r:2 = scf.while (%h = %x, %y = %none) : (tensor<2xf64>, !v) -> (tensor<2xf64>, !v) {
    %0 = math.fma %h, %h, %ones : tensor<2xf64>
    %e = tensor.extract %0[%c0] : tensor<2xf64>
    %go = arith.cmpf olt, %e, %limit : f64
    scf.condition(%go) %0, %y : tensor<2xf64>, !v
  } do {
  ^bb0(%h: tensor<2xf64>, %y: !v):
    %0 = math.sqrt %h : tensor<2xf64>
    %1 = arith.addf %0, %ones : tensor<2xf64>
    %2 = tensor.concat dim(0) %y, %0 : (!v, tensor<2xf64>) -> !v
    scf.yield %1, %2 : tensor<2xf64>, !v
  }
  return %r#1 : !v
}

// -----
// calls: nested, in a linalg body, with two results and a passive argument.
func.func private @pair(%a: f64, %b: f64) -> (f64, f64) {
  %0 = arith.mulf %a, %b : f64
  %1 = math.sin %b : f64
  return %0, %1 : f64, f64
}
func.func private @twice(%a: f64, %b: f64) -> f64 {
  %0:2 = call @pair(%a, %b) : (f64, f64) -> (f64, f64)
  %1:2 = call @pair(%0#1, %0#0) : (f64, f64) -> (f64, f64)
  return %1#0 : f64
}
!v = tensor<4xf64>
func.func @main(%x: !v {mx.name = "x"}, %z: !v {mx.name = "z"}) -> (!v {mx.name = "y"}) {
  %half = arith.constant 0.5 : f64
  %y = linalg.map ins(%x, %z : !v, !v) outs(%x : !v) (%a: f64, %b: f64, %out: f64) {
    %0 = func.call @twice(%a, %b) : (f64, f64) -> f64
    %1 = func.call @twice(%0, %half) : (f64, f64) -> f64
    linalg.yield %1 : f64
  }
  return %y : !v
}
