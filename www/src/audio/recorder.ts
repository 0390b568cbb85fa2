// A microphone's samples at a given rate. Firefox captures only at the device's own.

import workletUrl from "./recorder-worklet?worker&url";

/** The resonances of the three sections of a sixth-order Butterworth filter, in decibels. */
const SECTIONS = [-5.72, -3.01, 5.72];
const CUTOFF = 0.44;

/** Resolves once it is recording. It ends with `signal`. */
export async function record(
  stream: MediaStream,
  rate: number,
  onSamples: (samples: Float32Array) => void,
  signal: AbortSignal,
): Promise<void> {
  const context = new AudioContext();
  signal.addEventListener("abort", () => context.close());
  await context.audioWorklet.addModule(workletUrl);
  const recorder = new AudioWorkletNode(context, "recorder", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
    processorOptions: { rate },
  });
  recorder.port.onmessage = ({ data }) => signal.aborted || onSamples(data);
  const source = context.createMediaStreamSource(stream);
  // The listener also keeps the source from being collected, which Firefox would do.
  signal.addEventListener("abort", () => source.disconnect());
  const frequency = CUTOFF * Math.min(rate, context.sampleRate);
  SECTIONS.map((Q) => new BiquadFilterNode(context, { type: "lowpass", frequency, Q }))
    .reduce<AudioNode>((from, to) => from.connect(to), source)
    .connect(recorder);
  context.resume().catch(() => {});
}
