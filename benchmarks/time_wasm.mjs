// usage: node time_wasm.mjs MODULE FEEDS SECONDS
//
// Prints, as JSON, a model's first outputs, and then its median seconds on the
// given inputs and on silence.

import {readFileSync} from 'node:fs';

const [module, file, seconds] = process.argv.slice(2);
const {InferenceSession, Tensor} = await import(module);
const session = await InferenceSession.create();
const read = convert => Object.fromEntries(JSON.parse(readFileSync(file)).map(
    ([name, type, data, dims], index) => [name, new Tensor(type, convert(data, index), dims)]));
const sound = read(data => data);
const silence = read((data, index) => index ? data : data.fill(0));

function time(feeds) {
  const turns = [], end = performance.now() + 1000 * seconds;
  do {
    const start = performance.now();
    for (let call = 0; call < 16; ++call)
      session.runSync(feeds);
    turns.push((performance.now() - start) / 16e3);
  } while (performance.now() < end);
  return turns.sort((a, b) => a - b)[turns.length >> 1];
}

const outputs = Object.values(session.runSync(sound)).map(({data}) => Array.from(data, Number));
// The first turns let the engine optimise.
time(sound);
console.log(JSON.stringify([outputs, time(sound), time(silence)]));
