import { SottoError } from "../errors.js";

const FFMPEG = "`ffmpeg -i input output.wav`";

export function empty(problem: string): SottoError {
  return new SottoError("empty-audio", `${problem}. Check that the recording or download worked.`);
}

export function notAudio(what: string, advice: string): SottoError {
  return new SottoError("unsupported-audio", `This is ${what}. ${advice}`);
}

export function noSound(): SottoError {
  return notAudio("a video or other file with no audio track", "Choose a file with sound.");
}

export function undecodable(what: string, cause?: unknown): SottoError {
  const advice = `Choose a WAV, MP3, M4A, FLAC, Ogg, WebM or MP4 file, or convert it: ${FFMPEG}.`;
  const message = `This browser cannot decode ${what}. ${advice}`;
  return new SottoError("unsupported-audio", message, { cause });
}

export function damaged(problem: string, cause?: unknown): SottoError {
  const message = `The audio file is damaged: ${problem}. Copy or download it again.`;
  return new SottoError("damaged-audio", message, { cause });
}

export function lostAudio(lost: number, whole: number, isCut: boolean): SottoError {
  const share = `${lost.toFixed(1)} of its ${whole.toFixed(1)} seconds cannot be read`;
  return damaged(isCut ? `it is cut short, and ${share}` : share);
}

/** Throws unless the rate and the channel count could be those of a recording. */
export function checkLayout(sampleRate: number, channels: number): void {
  if (!(sampleRate >= 1000 && sampleRate <= 768_000 && channels >= 1 && channels <= 256)) {
    throw damaged(`its header gives ${channels} channels at ${sampleRate} Hz`);
  }
}

/** Gives a code to whatever a parser, a decoder or a read of the file threw. */
export function coded(error: unknown, problem: string): SottoError {
  if (error instanceof SottoError) return error;
  if (error instanceof DOMException && /^Not(Readable|Found)Error$/.test(error.name)) {
    const message = "The file was changed, moved or deleted after it was chosen. Choose it again.";
    return new SottoError("damaged-audio", message, { cause: error });
  }
  return damaged(`${problem} (${error instanceof Error ? error.message : error})`, error);
}
