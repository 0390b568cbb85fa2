// A worker that decodes one file with the media module, as the library's worker does, and reports
// on the result.

import { openAudio } from "/sotto/media.js";
import { originalTimes } from "/sweep.mjs";

const FAILS_AFTER_PACKETS = 200;

function breakWebCodecs() {
  const { decode } = AudioDecoder.prototype;
  let count = 0;
  AudioDecoder.prototype.decode = function (chunk) {
    if (++count > FAILS_AFTER_PACKETS) this.close();
    decode.call(this, chunk);
  };
}

async function decode({ file, keepSamples, isSweep, isOffline, maxPieces = Infinity }) {
  const result = { seconds: 0, layouts: [], samples: [], losses: [], fetched: false, bytesRead: 0 };
  const { arrayBuffer } = Blob.prototype;
  Blob.prototype.arrayBuffer = function () {
    result.bytesRead += this.size;
    return arrayBuffer.call(this);
  };
  const address = (name) => {
    result.fetched = true;
    return `${location.origin}/${isOffline ? "absent" : "sotto"}/${name}`;
  };
  const assets = {
    get opus() {
      return address("opus.js");
    },
    get modules() {
      return { codecs: { js: address("codecs.js"), wasm: address("codecs.wasm") } };
    },
  };
  const [firsts, rates] = [[], []];
  try {
    const { duration, pieces } = await openAudio(file, assets);
    result.duration = duration;
    let count = 0;
    for await (const { channels, sampleRate } of pieces((span) => result.losses.push(span))) {
      result.seconds += channels[0].length / sampleRate;
      const layout = `${channels.length}x${sampleRate}`;
      if (layout !== result.layouts.at(-1)) result.layouts.push(layout);
      if (keepSamples) result.samples.push(channels);
      if (isSweep) rates[firsts.push(channels[0]) - 1] = sampleRate;
      if (++count === maxPieces) break;
    }
  } catch ({ name, code, message }) {
    result.error = { name, code, message };
  }
  result.times = firsts.flatMap((samples, index) => originalTimes(samples, rates[index]));
  return result;
}

self.onmessage = async ({ data }) => {
  if (data.webCodecs === "missing") globalThis.AudioDecoder = undefined;
  if (data.webCodecs === "failing") breakWebCodecs();
  postMessage(await decode(data));
};
