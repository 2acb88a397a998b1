//===- Primitives.cpp - Instructions as oneDNN primitives -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Primitives.h"

using namespace dnnl;
using namespace mx_dnnl;
using Tag = memory::format_tag;

static constexpr memory::data_type kFloat = memory::data_type::f32;
static constexpr prop_kind kInference = prop_kind::forward_inference;

Shape mx_dnnl::getDenseStrides(const Shape &shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(),
                      int64_t(1), std::multiplies<>());
  return strides;
}

static memory::desc describeDense(const Shape &shape) {
  return {shape, kFloat, getDenseStrides(shape)};
}

void Primitive::run(stream &stream) {
  for (auto [argument, tensor] : bindings)
    arguments[argument].set_data_handle(tensor->data);
  primitive.execute(stream, arguments);
  stream.wait();
}

static void bind(Primitive &out, int argument, const memory::desc &layout,
                 const Tensor *tensor, stream &stream) {
  if (!tensor)
    return;
  out.arguments[argument] = {layout, stream.get_engine(), DNNL_MEMORY_NONE};
  out.bindings.emplace_back(argument, tensor);
}

/// An instance may move between threads, so it owns its scratch memory.
static primitive_attr getAttributes() {
  primitive_attr attributes;
  attributes.set_scratchpad_mode(scratchpad_mode::user);
  return attributes;
}

static void create(Primitive &out, const primitive_desc &description) {
  out.primitive = primitive(description);
  out.bindings.clear();
  out.arguments[DNNL_ARG_SCRATCHPAD] = {description.scratchpad_desc(),
                                        description.get_engine()};
}

/// Adds to the result, and then applies any activation but Relu.
static primitive_attr getEpilogue(Activation activation) {
  post_ops epilogue;
  epilogue.append_sum();
  if (activation == Activation::Tanh)
    epilogue.append_eltwise(1, algorithm::eltwise_tanh, 0, 0);
  if (activation == Activation::Sigmoid)
    epilogue.append_eltwise(1, algorithm::eltwise_logistic, 0, 0);
  primitive_attr attributes = getAttributes();
  attributes.set_post_ops(epilogue);
  return attributes;
}

//===----------------------------------------------------------------------===//
// Products and convolutions
//===----------------------------------------------------------------------===//

void mx_dnnl::prepareProduct(Primitive &out, const Call &call, stream &stream) {
  // Each tensor's size and stride along the result's loops, the summed loop,
  // and one of size 1 that stands in for the rows or columns of a vector.
  const Shape &result = call.results->shape;
  const int sum = result.size(), unit = sum + 1;
  Shape sizes[3], strides[3];
  for (int side : {0, 1, 2}) {
    const Shape &shape = side == 2 ? result : call.operands[side]->shape;
    Shape dense = getDenseStrides(shape);
    sizes[side].assign(unit + 1, 1);
    strides[side].assign(unit + 1, countElements(shape));
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      int loop = side == 2 ? dim : call.instruction.loops[side][dim];
      if (loop == kNone)
        continue;
      if (loop < sum && shape[dim] != result[loop])
        throw std::invalid_argument("the sizes of a product do not agree");
      sizes[side][loop] = shape[dim];
      strides[side][loop] = dense[dim];
    }
  }

  // The rows are a loop that only the first operand has, and the columns one
  // that only the second has. All the others are batches.
  int rows = unit, columns = unit;
  for (int loop = 0; loop < sum; ++loop)
    if (sizes[0][loop] != sizes[1][loop])
      (sizes[1][loop] == 1 ? rows : columns) = loop;
  auto describe = [&](int side, int first, int second) {
    Shape dims, steps;
    auto append = [&](int loop) {
      dims.push_back(sizes[side][loop]);
      steps.push_back(strides[side][loop]);
    };
    for (int loop = 0; loop < sum; ++loop)
      if (loop != rows && loop != columns && result[loop] != 1)
        append(loop);
    append(first);
    append(second);
    if (dims.back() == 1 && steps[steps.size() - 2] != 1)
      steps.back() = 1;
    return memory::desc(dims, kFloat, steps);
  };
  memory::desc left = describe(0, rows, sum), right = describe(1, sum, columns),
               product = describe(2, rows, columns);
  create(out, matmul::primitive_desc(matmul::desc(left, right, product),
                                     getEpilogue(call.instruction.activation),
                                     stream.get_engine()));
  bind(out, DNNL_ARG_SRC, left, call.operands[0], stream);
  bind(out, DNNL_ARG_WEIGHTS, right, call.operands[1], stream);
  bind(out, DNNL_ARG_DST, product, call.results, stream);
}

void mx_dnnl::prepareConvolution(Primitive &out, const Call &call,
                                 stream &stream) {
  const Instruction &window = call.instruction;
  auto getList = [&](const int64_t *values) {
    return Shape(values, values + window.windowRank);
  };
  // Groups may have a dimension of their own, which the layout does not show.
  auto describe = [&](Shape leading, const Shape &shape) {
    auto spatial = shape.end() - window.windowRank;
    leading.push_back(countElements({shape.begin(), spatial}) /
                      countElements(leading));
    leading.insert(leading.end(), spatial, shape.end());
    return describeDense(leading);
  };
  int64_t batch = call.results->shape[0];
  memory::desc image = describe({batch}, call.operands[0]->shape);
  memory::desc result = describe({batch}, call.results->shape);
  memory::desc filter =
      describe({window.groups, result.dims()[1] / window.groups},
               call.operands[1]->shape);
  Shape gaps = getList(window.dilations);
  for (int64_t &gap : gaps)
    --gap;
  convolution_forward::desc description(
      kInference, algorithm::convolution_direct, image, filter, result,
      getList(window.strides), gaps, getList(window.padLow),
      getList(window.padHigh));
  create(out,
         convolution_forward::primitive_desc(
             description, getEpilogue(window.activation), stream.get_engine()));
  bind(out, DNNL_ARG_SRC, image, call.operands[0], stream);
  bind(out, DNNL_ARG_WEIGHTS, filter, call.operands[1], stream);
  bind(out, DNNL_ARG_DST, result, call.results, stream);
}

//===----------------------------------------------------------------------===//
// Recurrences
//===----------------------------------------------------------------------===//

/// Gives the primitive its own copy of weights, in the layout that it prefers.
static void packWeights(memory &packed, const memory::desc &layout,
                        const Tensor &weights, stream &stream) {
  if (packed && packed.get_desc() == layout)
    return;
  memory plain({layout.dims(), kFloat, Tag::ldgoi}, stream.get_engine(),
               weights.data);
  memory fresh(layout, stream.get_engine());
  reorder(plain, fresh).execute(stream, plain, fresh);
  stream.wait();
  packed = fresh;
}

void mx_dnnl::prepareRecurrence(Primitive &out, const Call &call,
                                stream &stream) {
  auto [x, w, r, b, h, c] = call.operands;
  const Shape &output = call.results->shape;
  int64_t steps = output[0], batch = output[1], hidden = output[2];
  int64_t gates = w->shape[0], inputs = w->shape[2];
  memory::desc source = describeDense({steps, batch, inputs}),
               target = describeDense(output),
               bias = describeDense({1, 1, b->shape[0], hidden}),
               state = describeDense({1, 1, batch, hidden}),
               layer({1, 1, inputs, gates, hidden}, kFloat, Tag::any),
               iteration({1, 1, hidden, gates, hidden}, kFloat, Tag::any);
  rnn_direction direction = call.instruction.reverse
                                ? rnn_direction::unidirectional_right2left
                                : rnn_direction::unidirectional_left2right;
  auto finish = [&]<typename Layer>(Layer *, auto... arguments) {
    typename Layer::primitive_desc description(
        typename Layer::desc(kInference, arguments...), getAttributes(),
        stream.get_engine());
    create(out, description);
    packWeights(out.arguments[DNNL_ARG_WEIGHTS_LAYER],
                description.weights_layer_desc(), *w, stream);
    packWeights(out.arguments[DNNL_ARG_WEIGHTS_ITER],
                description.weights_iter_desc(), *r, stream);
  };
  auto finishPlain = [&](auto *kind, auto... leading) {
    finish(kind, leading..., direction, source, state, layer, iteration, bias,
           target, state);
  };
  Opcode opcode = call.instruction.opcode;
  if (opcode == Opcode::Lstm)
    finish(static_cast<lstm_forward *>(nullptr), direction, source, state,
           state, layer, iteration, bias, target, state, state);
  else if (opcode == Opcode::Gru)
    finishPlain(static_cast<gru_forward *>(nullptr));
  else if (opcode == Opcode::LinearBeforeResetGru)
    finishPlain(static_cast<lbr_gru_forward *>(nullptr));
  else
    finishPlain(static_cast<vanilla_rnn_forward *>(nullptr),
                algorithm::eltwise_tanh);

  bind(out, DNNL_ARG_SRC_LAYER, source, x, stream);
  bind(out, DNNL_ARG_BIAS, bias, b, stream);
  bind(out, DNNL_ARG_SRC_ITER, state, h, stream);
  bind(out, DNNL_ARG_DST_LAYER, target, call.results, stream);
  bind(out, DNNL_ARG_DST_ITER, state, call.results + 1, stream);
  if (opcode == Opcode::Lstm) {
    bind(out, DNNL_ARG_SRC_ITER_C, state, c, stream);
    bind(out, DNNL_ARG_DST_ITER_C, state, call.results + 2, stream);
  }
}
