/** A voice's calls: each goes through its text a sentence at a time, with the next already under way. */

import type { Bridge } from "../bridge.js";
import * as is from "../options.js";
import { type Run, Runner } from "../run.js";
import { Clip } from "./clip.js";
import type { Cue } from "./cue.js";
import type { Player } from "./player.js";
import { nothingToSay, PAUSE_SECONDS, sentencesOf } from "./text.js";
import { Timeline } from "./timeline.js";
import type { Sound, SpeakOptions, SynthesizeOptions } from "./types.js";

/** In characters. What is synthesized is all kept, and this is about an hour, or 300 MB. */
const LONGEST = { synthesized: 50_000, spoken: 1_000_000 };

const OPTIONS: is.Checks<SpeakOptions> = { speed: is.number(0.25, 4), signal: is.abortSignal };
const SYNTHESIZE: is.Checks<SynthesizeOptions> = {
  ...OPTIONS,
  outputSampleRate: is.number(8000, 48_000, true),
};

export class Synthesizer {
  readonly #bridge: Bridge;
  readonly #sampleRate: number;
  readonly #player: () => Player;

  constructor(bridge: Bridge, sampleRate: number, player: () => Player) {
    [this.#bridge, this.#sampleRate, this.#player] = [bridge, sampleRate, player];
  }

  synthesize(text: string, options?: SynthesizeOptions): Run<Float32Array, Sound> {
    const pieces: Float32Array[] = [];
    let sampleRate = this.#sampleRate;
    const runner = new Runner<Float32Array, Sound>(() => ({ samples: joined(pieces), sampleRate }));
    function give(samples: Float32Array): void {
      pieces.push(samples);
      // The caller may change or transfer what it is given.
      runner.parts.push(samples.slice());
    }
    runner.start(async () => {
      const { speed = 1, signal, outputSampleRate } = is.readOptions(options, SYNTHESIZE);
      sampleRate = outputSampleRate ?? sampleRate;
      runner.obey(signal);
      const longest = LONGEST.synthesized * Math.min(speed, 1);
      const sentences = sentencesOf(text, Math.floor(longest), ", or use `speak`");
      for (const clip of this.#clips(sentences, speed, sampleRate, runner.over)) {
        let pause = pieces.length > 0 ? Math.round((PAUSE_SECONDS * sampleRate) / speed) : 0;
        for await (const { samples } of clip) {
          if (pause > 0) give(new Float32Array(pause));
          pause = 0;
          give(samples);
        }
      }
      if (pieces.length === 0) throw nothingToSay(text);
      runner.finish();
    });
    return runner.run;
  }

  async speak(text: string, options?: SpeakOptions): Promise<void> {
    const { speed = 1, signal } = is.readOptions(options, OPTIONS);
    const [sentences, player] = [sentencesOf(text, LONGEST.spoken), this.#player()];
    const [{ sampleRate }, over] = [player.output.context, new AbortController()];
    const stop = AbortSignal.any([over.signal, this.#bridge.closed, ...(signal ? [signal] : [])]);
    const clips = this.#clips(sentences, speed, sampleRate, stop);
    let hasSounded = false;
    async function playAll(): Promise<void> {
      for (const clip of clips) {
        const timeline = new Timeline(clip.words, sampleRate);
        await player.play(clip, timeline, stop);
        hasSounded ||= timeline.start !== undefined;
      }
    }
    await player.inTurn(playAll, stop).finally(() => over.abort());
    if (!hasSounded) throw nothingToSay(text);
  }

  cue(sentence: string, signal: AbortSignal): Cue {
    const [player, stop] = [this.#player(), AbortSignal.any([signal, this.#bridge.closed])];
    const { sampleRate } = player.output.context;
    const clip = new Clip(
      this.#bridge,
      { type: "synthesize", sentence, speed: 1, sampleRate },
      stop,
    );
    const timeline = new Timeline(clip.words, sampleRate);
    return { timeline, play: () => player.inTurn(() => player.play(clip, timeline, stop), stop) };
  }

  *#clips(
    sentences: string[],
    speed: number,
    sampleRate: number,
    signal: AbortSignal,
  ): Generator<Clip> {
    let ahead: Clip | undefined;
    for (const sentence of sentences) {
      const clip = ahead;
      ahead = new Clip(this.#bridge, { type: "synthesize", sentence, speed, sampleRate }, signal);
      if (clip) yield clip;
    }
    if (ahead) yield ahead;
  }
}

function joined(pieces: Float32Array[]): Float32Array {
  const samples = new Float32Array(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const piece of pieces) {
    samples.set(piece, at);
    at += piece.length;
  }
  return samples;
}
