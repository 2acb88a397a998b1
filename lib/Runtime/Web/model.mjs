// Runs a model that mx compiled to WebAssembly. It needs nothing else, and works
// in Node, in a page, in a worker and in an AudioWorklet.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

const ARRAYS = {
  float32: Float32Array, float64: Float64Array,
  float16: Uint16Array, bfloat16: Uint16Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
  bool: Uint8Array,
};

/** The size of an `mx_tensor`: its type, rank, shape and data. */
const TENSOR_BYTES = 16;

export class Tensor {
  constructor(type, data, dims = [data.length]) {
    if (!Object.hasOwn(ARRAYS, type))
      throw new TypeError(`there is no type '${type}'`);
    const Elements = ARRAYS[type];
    if (Array.isArray(data))
      data = Elements.from(data, type.endsWith('int64') ? BigInt : Number);
    // By its name, an array of another realm is known too.
    if (data[Symbol.toStringTag] !== Elements.name)
      throw new TypeError(`a tensor of ${type} needs a ${Elements.name}`);
    let size = 1;
    for (const dim of dims)
      size *= Number.isSafeInteger(dim) && dim >= 0 ? dim : NaN;
    if (size !== data.length)
      throw new RangeError(`the shape [${dims}] does not hold ${data.length} elements`);
    this.type = type;
    this.data = data;
    this.dims = dims;
    this.size = size;
  }
}

/** Sums a series whose terms are all positive. */
function erf(x) {
  if (!(Math.abs(x) < 6))
    return Math.sign(x);
  let sum = x;
  for (let term = x, n = 3; Math.abs(term) > Math.abs(sum) * 1e-17; n += 2)
    sum += term *= 2 * x * x / n;
  return sum * 2 / Math.sqrt(Math.PI) * Math.exp(-x * x);
}

/** The C library's functions that `Math` lacks, or defines otherwise. */
const FUNCTIONS = {
  erf,
  exp2: x => 2 ** x,
  fmax: (a, b) => a > b || b !== b ? a : b,
  fmin: (a, b) => a < b || b !== b ? a : b,
  fmod: (a, b) => a % b,
  pow: (a, b) => a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b,
  round: x => Math.sign(x) * Math.round(Math.abs(x)),
  // This seeds the random numbers.
  mxrt_now: () => (Date.now() + Math.random()) * 1e6,
};

function getImports(module) {
  const find = name => FUNCTIONS[name] ?? Math[name];
  const names = WebAssembly.Module.imports(module).map(entry => entry.name);
  return {env: Object.fromEntries(
      names.map(name => [name, find(name) ?? find(name.slice(0, -1))]))};
}

async function read(source) {
  if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(source)) {
    const files = await import(/* webpackIgnore: true */ 'node:fs/promises');
    return files.readFile(/^file:/.test(source) ? new URL(source) : source);
  }
  const response = await fetch(source);
  if (!response.ok)
    throw new Error(`cannot fetch ${source}: status ${response.status}`);
  return response.arrayBuffer();
}

/** An instance of the module, which the streams of a model share. */
class Model {
  #view;

  constructor(instance) {
    this.exports = instance.exports;
    if (!this.exports.getPort)
      throw new Error('this module was not compiled by mx');
    [this.inputs, this.outputs] = [0, 1].map(kind => this.#readPorts(kind));
    // Streams that are dropped give their memory back.
    this.dropped = new FinalizationRegistry(free => free());
  }

  /** Memory that grows moves to a new buffer. */
  get view() {
    const buffer = this.exports.memory.buffer;
    return this.#view?.buffer === buffer ? this.#view : this.#view = new DataView(buffer);
  }

  word(address) { return this.view.getUint32(address, true); }

  /** An AudioWorklet has no TextDecoder. */
  text(address) {
    let bytes = '';
    for (let byte; (byte = this.view.getUint8(address++));)
      bytes += String.fromCharCode(byte);
    try {
      return decodeURIComponent(escape(bytes));
    } catch {
      return bytes;
    }
  }

  sizes(address, count) {
    const view = this.view, sizes = [];
    for (let dim = 0; dim < count; ++dim)
      sizes.push(Number(view.getBigInt64(address + 8 * dim, true)));
    return sizes;
  }

  allocate(bytes) {
    const address = bytes < 2 ** 31 ? this.exports.allocate(bytes) >>> 0 : 0;
    if (!address)
      throw new RangeError(`cannot allocate ${bytes} bytes`);
    return address;
  }

  #readPorts(kind) {
    const {getPort, getTimeline, getTypeName} = this.exports, ports = [];
    for (let port; (port = getPort(kind, ports.length));) {
      const [name, code, rank, shape, names] = [0, 4, 8, 12, 16].map(at => this.word(port + at));
      const timeline = getTimeline(kind, ports.length);
      const [timeAxis, delay] = timeline ? this.sizes(timeline, 2) : [];
      ports.push({
        name: this.text(name), code, type: this.text(getTypeName(code)), timeAxis, delay,
        shape: this.sizes(shape, rank).map(
            (size, dim) => size < 0 ? this.text(this.word(names + 4 * dim)) : size),
      });
    }
    return ports;
  }
}

export class InferenceSession {
  #model;
  /** The addresses of the context, and of a block for the tensors of a call. */
  #held;
  /** The latest of the inputs that have no time, for a flush to repeat. */
  #steady = {};

  static async create(source) {
    source ??= new URL(encodeURIComponent(FILE_NAME), import.meta.url);
    if (typeof source === 'string' || source.href)
      source = await read(source);
    const module =
        source instanceof WebAssembly.Module ? source : await WebAssembly.compile(source);
    return new InferenceSession(
        new Model(await WebAssembly.instantiate(module, getImports(module))));
  }

  static createSync(source) {
    const module = source instanceof WebAssembly.Module ? source : new WebAssembly.Module(source);
    return new InferenceSession(new Model(new WebAssembly.Instance(module, getImports(module))));
  }

  constructor(model) {
    const held = {context: model.exports.create(), block: 0, capacity: 0};
    if (!held.context)
      throw new RangeError('cannot allocate a session');
    this.#model = model;
    this.#held = held;
    model.dropped.register(this, InferenceSession.#free.bind(null, model, held));
    const describe = ({name, type, shape, timeAxis, delay}) =>
        ({name, isTensor: true, type, shape: [...shape], timeAxis, delay});
    this.inputMetadata = model.inputs.map(describe);
    this.outputMetadata = model.outputs.map(describe);
    this.inputNames = model.inputs.map(port => port.name);
    this.outputNames = model.outputs.map(port => port.name);
  }

  static #free(model, held) {
    model.exports.destroy(held.context);
    if (held.block)
      model.exports.release(held.block);
    held.context = held.block = held.capacity = 0;
  }

  async release() { InferenceSession.#free(this.#model, this.#held); }

  newStream() { return new InferenceSession(this.#model); }

  async run(feeds, fetches) { return this.runSync(feeds, fetches); }

  runSync(feeds, fetches) {
    const results = this.#call(feeds, fetches, false), inputs = this.#model.inputs;
    if (inputs.some(port => port.timeAxis !== undefined))
      for (const {name, timeAxis} of inputs) {
        const tensor = timeAxis === undefined && Object.hasOwn(feeds, name) && feeds[name];
        if (tensor)
          this.#steady[name] = {type: tensor.type, data: tensor.data.slice(), dims: [...tensor.dims]};
        else
          delete this.#steady[name];
      }
    return results;
  }

  async flush(feeds) { return this.flushSync(feeds); }

  flushSync(feeds) { return this.#call({...this.#steady, ...feeds}, undefined, true); }

  resetState() { this.#model.exports.reset(this.#context); }

  setSeed(seed) { this.#check(this.#model.exports.setSeed(this.#context, BigInt(seed))); }

  saveState() {
    const {save, memory} = this.#model.exports;
    const bytes = save(this.#context, 0, 0), block = this.#reserve(bytes);
    save(this.#context, block, bytes);
    return new Uint8Array(memory.buffer, block, bytes).slice();
  }

  restoreState(saved) {
    const {restore, memory} = this.#model.exports, block = this.#reserve(saved.length);
    new Uint8Array(memory.buffer).set(saved, block);
    this.#check(restore(this.#context, block, saved.length));
  }

  get #context() {
    if (!this.#held.context)
      throw new Error('the session has been released');
    return this.#held.context;
  }

  #check(status) {
    if (status)
      throw new Error(this.#model.text(this.#model.exports.getError(this.#context) >>> 0));
  }

  #reserve(bytes) {
    const held = this.#held;
    if (bytes > held.capacity || !held.block) {
      const block = this.#model.allocate(bytes);
      if (held.block)
        this.#model.exports.release(held.block);
      held.block = block;
      held.capacity = bytes;
    }
    return held.block;
  }

  /** Lays out the inputs, then the outputs, and then each input's shape and data. */
  #writeInputs(feeds) {
    const model = this.#model, round = bytes => Math.ceil(bytes / 64) * 64;
    for (const name of Object.keys(feeds))
      if (!this.inputNames.includes(name))
        throw new Error(`the model has no input '${name}'; its inputs are ${this.inputNames}`);
    const tensors = model.inputs.map(({name, type}) => {
      const given = Object.hasOwn(feeds, name) && feeds[name];
      if (given && given.type !== type)
        throw new TypeError(`input '${name}' has type ${given.type}, expected ${type}`);
      // This checks a tensor of another library, or one that has been changed.
      return given && new Tensor(type, given.data, given.dims);
    });
    let next = round(TENSOR_BYTES * (tensors.length + model.outputs.length)), bytes = next;
    for (const tensor of tensors)
      bytes += tensor ? round(8 * tensor.dims.length) + round(tensor.data.byteLength) : 0;

    const block = this.#reserve(bytes), view = model.view;
    tensors.forEach((tensor, index) => {
      const record = block + TENSOR_BYTES * index;
      view.setUint32(record, tensor ? model.inputs[index].code : 0, true);
      if (!tensor)
        return;
      const shape = block + next, data = shape + round(8 * tensor.dims.length);
      next = data - block + round(tensor.data.byteLength);
      view.setUint32(record + 4, tensor.dims.length, true);
      view.setUint32(record + 8, shape, true);
      view.setUint32(record + 12, data, true);
      tensor.dims.forEach((size, dim) => view.setBigInt64(shape + 8 * dim, BigInt(size), true));
      new ARRAYS[tensor.type](view.buffer, data, tensor.size).set(tensor.data);
    });
    return block;
  }

  #call(feeds, fetches = this.outputNames, ends) {
    const model = this.#model, context = this.#context;
    if (!Array.isArray(fetches))
      throw new TypeError('the second argument must be a list of outputs');
    for (const name of fetches)
      if (!this.outputNames.includes(name))
        throw new Error(`the model has no output '${name}'; its outputs are ${this.outputNames}`);
    const inputs = this.#writeInputs(feeds), outputs = inputs + TENSOR_BYTES * model.inputs.length;
    this.#check(model.exports.call(context, ends, inputs, outputs));
    return Object.fromEntries(fetches.map(name => {
      const index = this.outputNames.indexOf(name), record = outputs + TENSOR_BYTES * index;
      const {type} = model.outputs[index];
      const dims = model.sizes(model.word(record + 8), model.word(record + 4));
      const size = dims.reduce((a, b) => a * b, 1);
      const data = new ARRAYS[type](model.view.buffer, size && model.word(record + 12), size);
      return [name, new Tensor(type, data.slice(), dims)];
    }));
  }
}
