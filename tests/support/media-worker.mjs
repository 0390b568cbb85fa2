// A worker that decodes one file with the media module, as the library's worker does, and reports
// on the result. It asks its page to run decodeAudioData, which workers lack.

import { openAudio } from "/sotto/media.js";

function decodeWhole(bytes) {
  const { port1, port2 } = new MessageChannel();
  postMessage({ bytes, port: port2 }, [bytes, port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => (data.error ? reject(data.error) : resolve(data));
  });
}

async function decode({ file, keepSamples, maxPieces = Number.POSITIVE_INFINITY }) {
  const result = { seconds: 0, layouts: [], samples: [], whole: false, bytesRead: 0 };
  const { arrayBuffer } = Blob.prototype;
  Blob.prototype.arrayBuffer = function () {
    result.bytesRead += this.size;
    return arrayBuffer.call(this);
  };
  try {
    const { duration, pieces } = await openAudio(file, (bytes) => {
      result.whole = true;
      return decodeWhole(bytes);
    });
    result.duration = duration;
    let count = 0;
    for await (const { channels, sampleRate } of pieces) {
      result.seconds += channels[0].length / sampleRate;
      const layout = `${channels.length}x${sampleRate}`;
      if (layout !== result.layouts.at(-1)) result.layouts.push(layout);
      if (keepSamples) result.samples.push(channels);
      if (++count === maxPieces) break;
    }
  } catch ({ name, code, message }) {
    result.error = { name, code, message };
  }
  return result;
}

self.onmessage = async ({ data }) => {
  if (data.webCodecs === false) globalThis.AudioDecoder = undefined;
  postMessage({ result: await decode(data) });
};
