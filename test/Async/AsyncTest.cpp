//===- AsyncTest.cpp - The asynchronous runtime on its own ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Usage: mx-test-async FRAMES

#include "MockModel.h"
#include "mx/Runtime/AsyncRuntime.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>
#include <random>
#include <semaphore>
#include <string>
#include <thread>

using namespace mx;
using namespace std::chrono_literals;

#define EXPECT(condition)                                                      \
  ((condition) ? void()                                                        \
               : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), \
                  std::_Exit(1)))

static mx_tensor view(const int64_t &value) {
  return {MX_INT64, 0, nullptr, &value};
}

static int64_t read(std::span<const mx_tensor> outputs) {
  return *static_cast<const int64_t *>(outputs[0].data);
}

static bool send(AsyncStream &stream, int64_t value,
                 Timeout timeout = kForever) {
  return stream.send({{view(value)}}, timeout);
}

static bool fails(mx_status status, const std::string &text, auto work) {
  try {
    work();
  } catch (const AsyncError &error) {
    return error.status == status &&
           std::string(error.what()).find(text) != std::string::npos;
  }
  return false;
}

namespace {
/// The two ends of a stream that counts, and stalls now and then.
struct Counter {
  Counter(int seed, int64_t frames)
      : frames(frames), inputRandom(seed), outputRandom(~seed) {}

  static void stall(std::minstd_rand &random) {
    if (random() % 1000 == 0)
      std::this_thread::sleep_for(1us * (random() % 1000));
  }
  bool produce(std::span<mx_tensor> inputs) {
    stall(inputRandom);
    if (sent == frames)
      return false;
    inputs[0] = view(input = sent++);
    return true;
  }
  void consume(std::span<const mx_tensor> outputs) {
    stall(outputRandom);
    EXPECT(read(outputs) == reference(received++));
  }
  void connect(AsyncRuntime &runtime) {
    runtime.connect([this](auto inputs) { return produce(inputs); },
                    [this](auto outputs) { consume(outputs); });
  }

  const int64_t frames;
  std::atomic<int64_t> sent = 0, received = 0;
  int64_t input = 0;
  std::minstd_rand inputRandom, outputRandom;
  mock::Reference reference;
};
} // namespace

static size_t getHeapBytes() { return mallinfo2().uordblks; }

/// Six connected streams and two manual ones, stopped and started at random.
static void testStress(int64_t frames) {
  constexpr int kStreams = 8, kConnected = 6;
  std::list<Counter> counters;
  AsyncRuntime runtime(&mock::kModel, {.replicas = 2, .trace_spans = 100});
  std::list<AsyncStream> manual;
  std::vector<std::jthread> threads;
  auto retry = [](auto work) {
    while (fails(MX_STOPPED, "stopped", work))
      std::this_thread::sleep_for(100us);
  };
  for (int index = 0; index < kStreams; ++index) {
    Counter &counter = counters.emplace_back(index, frames / kStreams);
    if (index < kConnected) {
      counter.connect(runtime);
      continue;
    }
    AsyncStream &stream = manual.emplace_back(runtime.open());
    threads.emplace_back([&] {
      for (mx_tensor input; counter.produce({&input, 1});)
        retry([&] { EXPECT(stream.send({&input, 1})); });
      stream.finish();
    });
    threads.emplace_back([&] {
      retry([&] {
        while (auto outputs = stream.receive())
          counter.consume(*outputs);
      });
    });
  }
  EXPECT(fails(MX_INVALID_ARGUMENT, "at most 8", [&] { runtime.open(); }));

  std::minstd_rand random;
  size_t warmBytes = 0;
  int stops = 0;
  for (int64_t least = 0; least < frames / kStreams; ++stops) {
    runtime.start();
    std::this_thread::sleep_for(1us * (random() % 5000));
    EXPECT(runtime.stop());
    least = frames;
    for (int index = 0; Counter &counter : counters) {
      EXPECT(index++ >= kConnected || counter.received == counter.sent);
      least = std::min<int64_t>(least, counter.received);
    }
    if (!warmBytes && least > 100)
      warmBytes = getHeapBytes();
  }
  threads.clear();
  ptrdiff_t growth = getHeapBytes() - warmBytes;
  EXPECT(growth < 16384);
  EXPECT(runtime.getTrace(1000).size() == 100);
  std::printf("%lld frames in order, %d stops, the heap grew by %td bytes\n",
              static_cast<long long>(frames), stops, growth);
}

static void testManual() {
  AsyncRuntime runtime(&mock::kModel, {.depth = 2});
  AsyncStream stream = runtime.open(), other = runtime.open();
  mock::Reference reference;
  EXPECT(fails(MX_TIMEOUT, "no frame", [&] { stream.receive(1ms); }));
  EXPECT(fails(MX_INVALID_ARGUMENT, "input 'x' is float32[], expected int64[]",
               [&] { stream.send({{mx_tensor{MX_FLOAT32}}}); }));

  // A full stream holds back its own producer, and no other.
  EXPECT(send(stream, 1) && send(stream, 2) && !send(stream, 3, 1ms));
  EXPECT(send(other, 1) && read(*other.receive()) == mock::Reference()(1));
  EXPECT(read(*stream.receive()) == reference(1) && send(stream, 3, 0s));

  // Stopping frees a blocked sender, and leaves the frames to be received.
  std::jthread sender(
      [&] { EXPECT(fails(MX_STOPPED, "stopped", [&] { send(stream, 4); })); });
  EXPECT(runtime.stop());
  sender.join();
  EXPECT(read(*stream.receive()) == reference(2));
  EXPECT(read(*stream.receive()) == reference(3));
  EXPECT(fails(MX_STOPPED, "stopped", [&] { stream.receive(); }));

  // A failure comes out in its turn, and ends only its own stream.
  runtime.start();
  EXPECT(send(stream, 4) && send(stream, mock::kPoison));
  EXPECT(read(*stream.receive()) == reference(4));
  EXPECT(fails(MX_MODEL_ERROR, "frame 4: poisoned", [&] { stream.receive(); }));
  EXPECT(fails(MX_MODEL_ERROR, "poisoned", [&] { send(stream, 5); }));
  EXPECT(send(other, 2));
  other.finish();
  EXPECT(other.receive() && !other.receive());
}

/// Runs a stream with a fault at frame 5 beside one that never ends.
static void runFaulty(auto beforeInput, auto beforeOutput, int64_t delivered) {
  Counter faulty(0, INT64_MAX), endless(1, INT64_MAX);
  AsyncRuntime runtime(&mock::kModel);
  endless.connect(runtime);
  runtime.connect(
      [&](auto inputs) {
        faulty.produce(inputs);
        if (faulty.input == 5)
          beforeInput(faulty.input);
        return true;
      },
      [&](auto outputs) {
        if (faulty.received == 5)
          beforeOutput(runtime);
        faulty.consume(outputs);
      });
  runtime.start();
  std::shared_ptr<void> check(nullptr, [&](auto) {
    EXPECT(faulty.received == (delivered < 0 ? faulty.sent.load() : delivered));
    EXPECT(endless.received == endless.sent);
  });
  runtime.wait();
}

static void testCallbackFaults() {
  auto pass = [](auto &) {};
  auto raise = [](auto &) { throw AsyncError(MX_OUT_OF_MEMORY, "mine"); };
  auto poison = [](int64_t &input) { input = mock::kPoison; };
  auto wait = [](AsyncRuntime &runtime) { runtime.wait(); };
  EXPECT(fails(MX_OUT_OF_MEMORY, "mine", [&] { runFaulty(raise, pass, 5); }));
  EXPECT(fails(MX_OUT_OF_MEMORY, "mine", [&] { runFaulty(pass, raise, 5); }));
  EXPECT(fails(MX_MODEL_ERROR, "stream 1, frame 5: poisoned",
               [&] { runFaulty(poison, pass, 5); }));
  EXPECT(fails(MX_INVALID_ARGUMENT, "a callback cannot wait",
               [&] { runFaulty(pass, wait, 5); }));
  runFaulty(pass, [](AsyncRuntime &runtime) { runtime.stop(); }, -1);
}

/// A stuck callback times a stop out, while another model goes on.
static void testStuckCallback() {
  std::binary_semaphore entered(0), released(0);
  AsyncRuntime stuck(&mock::kStage);
  stuck.connect(
      [&](auto) {
        entered.release();
        released.acquire();
        return false;
      },
      [](auto) { EXPECT(false); });
  stuck.start();
  entered.acquire();
  EXPECT(!stuck.stop(1ms));

  Counter counter(0, 100), abandoned(1, INT64_MAX);
  AsyncRuntime other(&mock::kModel), destroyedRunning(&mock::kModel);
  abandoned.connect(destroyedRunning);
  destroyedRunning.start();
  counter.connect(other);
  other.start();
  EXPECT(other.wait() && counter.received == 100);
  released.release();
  EXPECT(stuck.wait());
}

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  for (int round = 0; round < 10; ++round) {
    testManual();
    testCallbackFaults();
    testStuckCallback();
  }
  testStress(std::atoll(argv[1]));
}
