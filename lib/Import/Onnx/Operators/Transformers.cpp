//===- Transformers.cpp - What ONNX Runtime's optimiser fuses -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

using namespace mlir;
using namespace mlir::mx::importer;

/// Returns the statements that make `bias` of a mask for the keys `k`, if there
/// is one, and of the input `extra`.
static std::string spellBias(Node &node, size_t maskInput, size_t extraInput) {
  Value mask = node.getInput(maskInput);
  bool hasExtra = bool(node.getInput(extraInput));
  if (!mask)
    return hasExtra ? "bias = Identity(extra)" : "";
  // The mask has a length for each row, or a flag for each key or each pair.
  static constexpr StringLiteral kForms[] = {
      R"(keys = Shape<start = 1, end = 2>(k)
         count = Squeeze(keys)
         positions = Range(zero, count, one)
         lengths = Cast<to = 7>(mask)
         axes = Constant<value_ints = [1, 2, 3]>()
         ends = Unsqueeze(lengths, axes)
         kept = Less(positions, ends))",
      R"(axes = Constant<value_ints = [1, 2]>()
         flags = Unsqueeze(mask, axes)
         kept = Cast<to = 9>(flags))",
      R"(axes = Constant<value_ints = [1]>()
         flags = Unsqueeze(mask, axes)
         kept = Cast<to = 9>(flags))"};
  if (failed(node.requireRank(mask, 1, std::size(kForms), "the mask")))
    return "";
  node.requireEqual(node.getSize(mask, 0), node.getSize(node.getInput(0), 0),
                    "the batch sizes of the input and the mask");
  return (R"(zero = Constant<value_int = 0>()
             one = Constant<value_int = 1>()
          )" +
          kForms[getRank(mask) - 1] + R"(
             filter = Constant<value_float: float = @mask_filter_value>()
             low = CastLike(filter, k)
             none = CastLike(zero, k)
             masked = Where(kept, none, low)
             bias = Sum(masked, extra))")
      .str();
}

/// Imports attention over the `q`, `k` and `v` that `projections` compute.
static LogicalResult importAttention(Node &node, StringRef inputs,
                                     const Twine &projections, size_t maskInput,
                                     size_t extraInput) {
  if (failed(node.requireRank(node.getInput(0), 3, 3, "the input")))
    return failure();
  if (node.getFlag("do_rotary") || node.getFlag("past_present_share_buffer"))
    return node.refuse() << "rotation and a shared cache are not supported";
  std::string bias = spellBias(node, maskInput, extraInput);
  bool isScaled = node.getFloat("scale").value_or(0) != 0;
  return importFunction(
      node, R"(<num_heads, scale, unidirectional, qkv_hidden_sizes, do_rotary,
                past_present_share_buffer, mask_filter_value: float = -10000.0>
            )" + inputs +
                " => (y) { " + projections + "\n" + bias + R"(
            y = Attention<q_num_heads: int = @num_heads,
                          kv_num_heads: int = @num_heads,
                          is_causal: int = @unidirectional)" +
                (isScaled ? ", scale: float = @scale" : "") + ">(q, k, v" +
                (bias.empty() ? ") }" : ", bias) }"));
}

/// Imports attention whose three projections are one product, `qkv`.
static LogicalResult importSelfAttention(Node &node, StringRef inputs,
                                         StringRef product, size_t maskInput,
                                         size_t pastInput, size_t extraInput) {
  if (node.getInput(pastInput))
    return node.refuse() << "a cache of past keys and values is not supported";
  return importAttention(node, inputs,
                         product + (node.getInts("qkv_hidden_sizes") ? R"(
        sizes = Constant<value_ints: ints = @qkv_hidden_sizes>()
        q, k, v = Split<axis = 2>(qkv, sizes))"
                                                                     : R"(
        q, k, v = Split<axis = 2, num_outputs = 3>(qkv))"),
                         maskInput, extraInput);
}

static LogicalResult importMultiHeadAttention(Node &node) {
  for (size_t index : {1, 2})
    if (failed(node.requireRank(node.getInput(index), 3, 3, "a key or value")))
      return failure();
  return importAttention(
      node, "(query, key, value, b, mask, extra)",
      node.getInput(3)
          ? R"(
    q_size = Shape<start = 2>(query)
    v_size = Shape<start = 2>(value)
    sizes = Concat<axis = 0>(q_size, q_size, v_size)
    q_bias, k_bias, v_bias = Split(b, sizes)
    q = Add(query, q_bias)
    k = Add(key, k_bias)
    v = Add(value, v_bias))"
          : "q = Identity(query) k = Identity(key) v = Identity(value)",
      /*maskInput=*/4, /*extraInput=*/5);
}

static LogicalResult importEmbedding(Node &node) {
  enum { SegmentIds = 1, Mask = 7, PositionIds };
  return importFunction(node, Twine(R"(<mask_index_type, epsilon: float = 1e-12>
    (ids, segment_ids, words, places, segments, gamma, beta, mask, place_ids)
        => (y, lengths, sum) {
      zero = Constant<value_int = 0>()
      one = Constant<value_int = 1>()
      word = Gather(words, ids)
    )") +
                                  (node.getInput(PositionIds)
                                       ? "place = Gather(places, place_ids)"
                                       : R"(
      size = Shape<start = 1>(ids)
      count = Squeeze(size)
      steps = Range(zero, count, one)
      place = Gather(places, steps))") +
                                  (node.getInput(SegmentIds)
                                       ? R"(
      segment = Gather(segments, segment_ids)
      sum = Sum(word, place, segment))"
                                       : " sum = Add(word, place)") +
                                  (node.getInput(Mask) ? R"(
      axes = Constant<value_ints = [1]>()
      lengths = ReduceSum<keepdims = 0>(mask, axes))"
                                                       : R"(
      batch = Shape<end = 1>(ids)
      lengths = ConstantOfShape<value = int32[1] {0}>(batch))") +
                                  R"(
      y = LayerNormalization<epsilon: float = @epsilon>(sum, gamma, beta)
    })");
}

void mx::importer::addTransformerOperators(OperatorTable &table) {
  constexpr StringLiteral kNoCache = "No cache of past keys and values";
  table.add(
      "com.microsoft.Attention", "FF?FIFF",
      [](Node &node) {
        return importSelfAttention(node, "(x, w, b, mask, past, extra)",
                                   "p = MatMul(x, w) qkv = Sum(p, b)",
                                   /*maskInput=*/3, /*pastInput=*/4,
                                   /*extraInput=*/5);
      },
      kNoCache);
  table.add(
      "com.microsoft.QAttention", "AAFFF?IAAF",
      [](Node &node) {
        return importSelfAttention(
            node, "(x, w, b, sx, sw, mask, zx, zw, past, extra)",
            "qkv = com.microsoft.MatMulIntegerToFloat(x, w, sx, sw, zx, zw, b)",
            /*maskInput=*/5, /*pastInput=*/8, /*extraInput=*/9);
      },
      kNoCache);
  table.add("com.microsoft.MultiHeadAttention", "FFF?FIF",
            importMultiHeadAttention, kNoCache);
  table.add("com.microsoft.EmbedLayerNormalization", "I?IFFFFFII",
            importEmbedding);

  table.define("com.microsoft.Gelu", "F", "(x) => (y) { y = Gelu(x) }");
  table.define("com.microsoft.BiasGelu", "FF",
               "(x, b) => (y) { t = Add(x, b) y = Gelu(t) }");
  table.define("com.microsoft.FastGelu", "F?F", R"((x, b) => (y) {
    t = Sum(x, b)
    y = Gelu<approximate = "tanh">(t)
  })");
  table.define("com.microsoft.QuickGelu", "F", R"(<alpha: float = 1.702>
    (x) => (y) { y = Swish<alpha: float = @alpha>(x) })");
  table.define("SimplifiedLayerNormalization", "FR", R"(
    <axis, epsilon, stash_type> (x, gamma) => (y) {
      y = RMSNormalization<axis: int = @axis, epsilon: float = @epsilon,
                           stash_type: int = @stash_type>(x, gamma)
    })");
  table.define("com.microsoft.SkipLayerNormalization", "FFF?FF", R"(
    <epsilon: float = 1e-12> (x, skip, gamma, beta, b) => (y, mean, inverse, sum) {
      sum = Sum(x, skip, b)
      y, mean, inverse =
          LayerNormalization<epsilon: float = @epsilon>(sum, gamma, beta)
    })");
  table.define("com.microsoft.SkipSimplifiedLayerNormalization", "FFF?F", R"(
    <epsilon: float = 1e-12> (x, skip, gamma, b) => (y, mean, inverse, sum) {
      sum = Sum(x, skip, b)
      y = RMSNormalization<epsilon: float = @epsilon>(sum, gamma)
    })");
}
