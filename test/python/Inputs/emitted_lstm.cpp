//===- emitted_lstm.cpp - A time loop around a printed kernel -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "kernels.cpp"

#include <cmath>
#include <cstdio>
#include <random>

constexpr int kSteps = 9, kBatch = 5, kInputs = 3, kHidden = 32, kPanel = 8;

/// Runs ONNX's LSTM on one row in double precision, and returns how far `y` is
/// from it.
static double measureError(int row, Buffer<float> x, Buffer<float> w,
                           Buffer<float> r, Buffer<float> y) {
  auto sigmoid = [](double v) { return 1 / (1 + std::exp(-v)); };
  double h[kHidden] = {}, c[kHidden] = {}, error = 0;
  for (int t = 0; t < kSteps; ++t) {
    double gates[4][kHidden] = {};
    for (int unit = 0; unit < 4 * kHidden; ++unit) {
      double &sum = gates[unit / kHidden][unit % kHidden];
      for (int k = 0; k < kInputs; ++k)
        sum += x(k, row, t) * w(k, unit);
      for (int k = 0; k < kHidden; ++k)
        sum += h[k] * r(k, unit);
    }
    for (int j = 0; j < kHidden; ++j) {
      c[j] = sigmoid(gates[2][j]) * c[j] +
             sigmoid(gates[0][j]) * std::tanh(gates[3][j]);
      h[j] = sigmoid(gates[1][j]) * std::tanh(c[j]);
      double difference = std::abs(h[j] - y(j, row, t));
      error = difference <= error ? error : difference;
    }
  }
  return error;
}

int main() {
  Buffer<float> x(kInputs, kBatch, kSteps), y(kHidden, kBatch, kSteps);
  Buffer<float> w(kInputs, 4 * kHidden), r(kHidden, 4 * kHidden);
  Buffer<float> h(kHidden, kBatch), c(kHidden, kBatch);
  Buffer<float> nextH(kHidden, kBatch), nextC(kHidden, kBatch);
  std::mt19937 engine;
  std::uniform_real_distribution<float> uniform(-0.5, 0.5);
  for (Buffer<float> buffer : {x, w, r})
    buffer.for_each_value([&](float &value) { value = uniform(engine); });
  h.fill(0);
  c.fill(0);

  reduce0 step;
  Target target = get_host_target().with_feature(Target::StrictFloat);
  step.in0.set(x);
  step.in2.set(w);
  step.in4.set(r);
  for (int t = 0; t < kSteps; ++t) {
    step.in1.set(t);
    step.in3.set(h);
    step.in5.set(c);
    for (int first = 0; first < kHidden; first += kPanel) {
      std::vector<Buffer<>> panels;
      for (auto whole : {y.get()->sliced(2, t), *nextH.get(), *nextC.get()})
        panels.push_back(Buffer<float>(whole.cropped(0, first, kPanel)));
      step.output.realize(Realization(panels), target);
    }
    std::swap(h, nextH);
    std::swap(c, nextC);
  }
  for (int row = 0; row < kBatch; ++row)
    std::printf("%g\n", measureError(row, x, w, r, y));
}
