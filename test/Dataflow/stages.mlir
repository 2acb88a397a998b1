// DEFINE: %{chip} =
// DEFINE: %{partition} = echo '{"version": 1, "name": "chip", "ops": ["*"], %{chip}}' > %t.json && \
// DEFINE:   mx-opt %s --dataflow-partition="device=%t.json graph=%t.dot" --remarks-filter=dataflow \
// DEFINE:   -o /dev/null 2>&1 | FileCheck %s --check-prefix

// Two chips get equal work, not equal numbers of operators.
// REDEFINE: %{chip} = "chips": 2
// RUN: %{partition}=EVEN
// EVEN: 'a' runs on chip, chip 0
// EVEN: 'b' runs on chip, chip 1
// EVEN: 'c' runs on chip, chip 1
// EVEN: runs on chip, chip 1

// RUN: FileCheck %s --check-prefix=DOT < %t.dot
// DOT:      label="chip 0"
// DOT-NEXT: [[A:n[0-9]+]] [label="linalg.vecmat\na"
// DOT:      label="chip 1"
// DOT-NEXT: [[B:n[0-9]+]] [label="linalg.vecmat\nb"
// DOT:      label="linalg.vecmat\nd \"]; \\N &amp;"
// DOT:      [[A]] -> [[B]] [label="tensor<32xf32>"]

// The last two share a weight, which a chip holds once.
// REDEFINE: %{chip} = "chips": 1, "weight_bytes_per_chip": 3072
// RUN: %{partition}=SMALL
// SMALL: 'a' stays on the host: its weights take 8192 bytes, and a chip holds 3072
// SMALL: 'b' runs on chip
// SMALL: 'c' runs on chip
// SMALL: runs on chip

// REDEFINE: %{chip} = "chips": 1, "weight_bytes_per_chip": 9216
// RUN: %{partition}=FULL
// FULL: 'a' runs on chip
// FULL: 'b' stays on the host: the chips have no room left for its weights
// FULL: 'c' runs on chip

// The model has 6224 operations, and moves 320 bytes.
// REDEFINE: %{chip} = "operations_per_second": 1e10, "host_operations_per_second": 1e9, \
// REDEFINE:   "link": {"bytes_per_second": 1e8, "latency_us": 2}
// RUN: %{partition}=ISLAND
// ISLAND: 'a' stays on the host: its subgraph would save 5.60 us, and its transfers would take 7.20 us

// REDEFINE: %{chip} = "operations_per_second": 1e10, "host_operations_per_second": 1e9, \
// REDEFINE:   "link": {"bytes_per_second": 1e8, "latency_us": 1}
// RUN: %{partition}=WORTH
// WORTH: 'a' runs on chip
// WORTH: an estimated 390625 frames per second and 5.82 us of latency, with link in as the bottleneck

func.func @main(%x: tensor<64xf32>) -> tensor<16xf32> {
  %large = arith.constant dense<1.0> : tensor<64x32xf32>
  %medium = arith.constant dense<2.0> : tensor<32x16xf32>
  %small = arith.constant dense<3.0> : tensor<16x16xf32>
  %zero = arith.constant 0.0 : f32
  %e32 = tensor.empty() : tensor<32xf32>
  %z32 = linalg.fill ins(%zero : f32) outs(%e32 : tensor<32xf32>) -> tensor<32xf32>
  %e16 = tensor.empty() : tensor<16xf32>
  %z16 = linalg.fill ins(%zero : f32) outs(%e16 : tensor<16xf32>) -> tensor<16xf32>
  %a = linalg.vecmat ins(%x, %large : tensor<64xf32>, tensor<64x32xf32>) outs(%z32 : tensor<32xf32>) -> tensor<32xf32> loc("a")
  %b = linalg.vecmat ins(%a, %medium : tensor<32xf32>, tensor<32x16xf32>) outs(%z16 : tensor<16xf32>) -> tensor<16xf32> loc("b")
  %c = linalg.vecmat ins(%b, %small : tensor<16xf32>, tensor<16x16xf32>) outs(%z16 : tensor<16xf32>) -> tensor<16xf32> loc("c")
  %d = linalg.vecmat ins(%c, %small : tensor<16xf32>, tensor<16x16xf32>) outs(%z16 : tensor<16xf32>) -> tensor<16xf32> loc("d \"]; \\N &")
  return %d : tensor<16xf32>
}
