// Does what run_model.c does, for the model in model.mjs.

import {readFileSync, writeFileSync} from 'node:fs';
import {InferenceSession, Tensor} from './model.mjs';

const [RUN, FLUSH, SAVE, RESTORE] = [0, 1, 2, 3];
// By ONNX's numbers.
const TYPES = {
  1: ['float32', Float32Array], 2: ['uint8', Uint8Array], 3: ['int8', Int8Array],
  4: ['uint16', Uint16Array], 5: ['int16', Int16Array], 6: ['int32', Int32Array],
  7: ['int64', BigInt64Array], 9: ['bool', Uint8Array], 10: ['float16', Uint16Array],
  11: ['float64', Float64Array], 12: ['uint32', Uint32Array],
  13: ['uint64', BigUint64Array], 16: ['bfloat16', Uint16Array],
};

const session = await InferenceSession.create();
const calls = readFileSync('calls.bin'), results = [];
let offset = 0;
const readBytes = size => new Uint8Array(calls.subarray(offset, offset += size)).buffer;
const readWord = () => Number(new BigInt64Array(readBytes(8))[0]);
const write = array => results.push(Buffer.from(array.buffer));
const writeWords = (...words) => write(BigInt64Array.from(words, BigInt));

function readTensor(_, position) {
  const name = new TextDecoder().decode(readBytes(readWord()));
  const [type, Elements] = TYPES[readWord()];
  const dims = Array.from({length: readWord()}, readWord);
  const data = new Elements(readBytes(dims.reduce((a, b) => a * b, Elements.BYTES_PER_ELEMENT)));
  return [name || session.inputNames[position], new Tensor(type, data, dims)];
}

async function makeCall(verb, feeds) {
  if (verb === SAVE)
    return [new Tensor('uint8', session.saveState())];
  if (verb === RESTORE) {
    session.restoreState(Object.values(feeds)[0].data);
    return [];
  }
  const outputs = await session[{[RUN]: 'run', [FLUSH]: 'flush'}[verb]](feeds);
  return session.outputNames.map(name => outputs[name]);
}

while (offset < calls.length) {
  const verb = readWord();
  const feeds = Object.fromEntries(Array.from({length: readWord()}, readTensor));
  const outputs = await makeCall(verb, feeds);
  writeWords(outputs.length);
  for (const {type, dims, data} of outputs) {
    writeWords(Object.keys(TYPES).find(code => TYPES[code][0] === type), dims.length, ...dims);
    write(data);
  }
}
writeFileSync('results.bin', Buffer.concat(results));
