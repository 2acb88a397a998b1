// Scores each 32 ms of the sound that passes through it, on the audio thread.

import {InferenceSession, Tensor} from './vad.mjs';

const HOP = 512, WINDOW = 64 + HOP;

registerProcessor('vad', class extends AudioWorkletProcessor {
  #input = new Tensor('float32', new Float32Array(WINDOW), [1, WINDOW]);
  #filled = 0;
  #session;

  constructor({processorOptions}) {
    super();
    this.#session = InferenceSession.createSync(processorOptions.module);
    // Messages keep their order, so the answer follows every score.
    this.port.onmessage = () => this.port.postMessage(null);
  }

  process([[samples = []]]) {
    const input = this.#input;
    for (const sample of samples) {
      input.data[this.#filled++] = sample;
      if (this.#filled < WINDOW)
        continue;
      this.port.postMessage(this.#session.runSync({input}).output.data[0]);
      input.data.copyWithin(0, HOP);
      this.#filled -= HOP;
    }
    return true;
  }
});
