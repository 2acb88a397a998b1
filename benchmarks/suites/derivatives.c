//===- derivatives.c - A hand-written adjoint -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <stdint.h>

static double f(double a, double b) {
  double product = a * b;
  return (3 + product) / (4 + product);
}

/// Adds to the adjoints of `a` and `b`, given `y = f(a, b)` and its adjoint.
static void reverseF(double a, double b, double y, double dy, double *da,
                     double *db) {
  double dProduct = dy * (1 - y) / (4 + a * b);
  *da += dProduct * b;
  *db += dProduct * a;
}

/// Computes `y = f(f(a, b), f(b, a))` and its adjoint, element by element.
void adjoint(int64_t count, const double *a, const double *b, const double *dy,
             double *restrict y, double *restrict da, double *restrict db) {
  for (int64_t i = 0; i < count; ++i) {
    double u = f(a[i], b[i]), v = f(b[i], a[i]);
    double du = 0, dv = 0, sumA = 0, sumB = 0;
    y[i] = f(u, v);
    reverseF(u, v, y[i], dy[i], &du, &dv);
    reverseF(b[i], a[i], v, dv, &sumB, &sumA);
    reverseF(a[i], b[i], u, du, &sumA, &sumB);
    da[i] = sumA;
    db[i] = sumB;
  }
}
