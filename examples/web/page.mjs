// Plays a recording through the worklet, faster than real time, and draws it.

const RATE = 16000, FRAME_SECONDS = 512 / RATE, THRESHOLD = 0.5;
const [canvas, status, list, picker] =
    ['canvas', '#status', 'ol', 'input'].map(name => document.querySelector(name));

async function load(name) {
  const response = await fetch(name);
  if (!response.ok)
    throw new Error(`cannot fetch ${name}: status ${response.status}`);
  return response.arrayBuffer();
}

const compiled = load('vad.wasm').then(WebAssembly.compile);

async function score(sound) {
  const context = new OfflineAudioContext(1, sound.length, RATE);
  await context.audioWorklet.addModule('worklet.mjs');
  const detector = new AudioWorkletNode(context, 'vad', {
    channelCount: 1, channelCountMode: 'explicit', processorOptions: {module: await compiled},
  });
  const source = new AudioBufferSourceNode(context, {buffer: sound}), scores = [];
  source.connect(detector).connect(context.destination);
  source.start();
  return new Promise((resolve, reject) => {
    detector.onprocessorerror = () => reject(new Error('the model failed'));
    detector.port.onmessage = ({data}) => data === null ? resolve(scores) : scores.push(data);
    context.startRendering().then(() => detector.port.postMessage(null), reject);
  });
}

/** Returns the start and end, in seconds, of each run of frames of speech. */
function findSegments(scores) {
  const segments = [], isSpeech = frame => scores[frame] >= THRESHOLD;
  for (let frame = 0; frame <= scores.length; ++frame) {
    if (isSpeech(frame) && !isSpeech(frame - 1))
      segments.push([frame * FRAME_SECONDS]);
    if (!isSpeech(frame) && isSpeech(frame - 1))
      segments.at(-1).push(frame * FRAME_SECONDS);
  }
  return segments;
}

function draw(sound, scores, segments) {
  const pen = canvas.getContext('2d'), {width, height} = canvas;
  const toX = seconds => seconds / sound.duration * width;
  pen.reset();
  pen.fillStyle = '#d5f0dc';
  for (const [start, end] of segments)
    pen.fillRect(toX(start), 0, toX(end - start), height);

  const samples = sound.getChannelData(0), peaks = new Float32Array(width);
  samples.forEach((sample, index) => {
    const x = Math.floor(index / samples.length * width);
    peaks[x] = Math.max(peaks[x], Math.abs(sample));
  });
  const scale = 0.7 * height / (Math.max(...peaks) || 1);
  pen.fillStyle = '#5b6b7b';
  peaks.forEach((peak, x) => pen.fillRect(x, (height - peak * scale) / 2, 1, peak * scale + 1));

  Object.assign(pen, {strokeStyle: '#c2410c', lineWidth: 4});
  scores.forEach((value, frame) => pen.lineTo(
      toX((frame + 0.5) * FRAME_SECONDS), height * (0.97 - 0.94 * value)));
  pen.stroke();
}

async function show(name, bytes) {
  picker.disabled = true;
  status.textContent = `Listening to ${name}…`;
  list.replaceChildren();
  canvas.getContext('2d').reset();
  try {
    const sound = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await bytes);
    const scores = await score(sound), segments = findSegments(scores);
    draw(sound, scores, segments);
    for (const [start, end] of segments)
      list.appendChild(document.createElement('li')).textContent =
          `${start.toFixed(2)} to ${end.toFixed(2)} s`;
    status.textContent = `${name}, ${sound.duration.toFixed(1)} s: ` +
                         (segments.length ? 'speech from' : 'no speech');
  } catch (error) {
    status.textContent = `${name}: ${error.message}`;
  }
  picker.disabled = false;
}

picker.onchange = ({target: {files: [file]}}) => file && show(file.name, file.arrayBuffer());
await show('voice.wav', load('voice.wav'));
