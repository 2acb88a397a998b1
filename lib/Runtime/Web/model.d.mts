// The declarations of the module beside this file, for a model that mx compiled.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

/** The array that holds each type. A 16-bit float is given as its bits. */
export interface Elements {
  float32: Float32Array; float64: Float64Array;
  float16: Uint16Array; bfloat16: Uint16Array;
  int8: Int8Array; int16: Int16Array; int32: Int32Array; int64: BigInt64Array;
  uint8: Uint8Array; uint16: Uint16Array; uint32: Uint32Array; uint64: BigUint64Array;
  bool: Uint8Array;
}

export class Tensor<T extends keyof Elements = keyof Elements> {
  constructor(type: T, data: Elements[T] | readonly (number | bigint | boolean)[],
              dims?: readonly number[]);
  readonly type: T;
  readonly data: Elements[T];
  readonly dims: readonly number[];
  readonly size: number;
}

export interface PortMetadata {
  readonly name: string;
  readonly isTensor: true;
  readonly type: keyof Elements;
  /** An open size is its name in the model, which may be empty. */
  readonly shape: readonly (number | string)[];
  /** With `--stream`: the axis of time, and the frames to drop from an output's start. */
  readonly timeAxis?: number;
  readonly delay?: number;
}

/** One stream of calls, with its own state. */
export class InferenceSession {
  private constructor();
  /** With no source, this loads the .wasm file beside the module. */
  static create(source?: string | URL | BufferSource | WebAssembly.Module): Promise<InferenceSession>;
  /** For an AudioWorklet, which can neither fetch nor wait. */
  static createSync(source: BufferSource | WebAssembly.Module): InferenceSession;

  readonly inputNames: readonly (keyof Feeds)[];
  readonly outputNames: readonly (keyof Results)[];
  readonly inputMetadata: readonly PortMetadata[];
  readonly outputMetadata: readonly PortMetadata[];

  run<K extends keyof Results>(feeds: Feeds, fetches?: readonly K[]): Promise<Pick<Results, K>>;
  runSync<K extends keyof Results>(feeds: Feeds, fetches?: readonly K[]): Pick<Results, K>;

  /** With `--stream`: takes a last, shorter chunk, returns all that is left, and starts again. */
  flush(feeds?: Partial<Feeds>): Promise<Results>;
  flushSync(feeds?: Partial<Feeds>): Results;

  /** Returns a session that shares this one's weights, with fresh state. */
  newStream(): InferenceSession;
  resetState(): void;
  /** These bytes are those of `mx_save_state` on any other target. */
  saveState(): Uint8Array;
  restoreState(saved: Uint8Array): void;
  setSeed(seed: number | bigint): void;
  release(): Promise<void>;
}
