/** Ogg files with Opus, Vorbis or FLAC, also when several are chained. */

import { FileWindow } from "../../bytes.js";
import { damaged, noSound } from "../../failures.js";
import type { Container, Damage, FileSlice, Packet } from "../../types.js";
import { pagesOf } from "./pages.js";
import { isAudio, Stream } from "./stream.js";

/** What a pass over a file finds out. */
interface Survey {
  tracks: number;
  /** Its last stream has an end-of-stream page. Only that says how long the file is. */
  isFinished: boolean;
}

export async function openOgg(file: FileSlice): Promise<Container> {
  const survey: Survey = { tracks: 0, isFinished: false };
  let duration = 0;
  for await (const item of read(file, 0, survey)) {
    duration = "lost" in item ? duration + item.lost : item.time + item.duration;
  }
  const track = (_: unknown, index: number) => () => read(file, index, { ...survey });
  const tracks = Array.from({ length: survey.tracks }, track);
  return { tracks, duration: Math.max(0, duration), declaresLength: survey.isFinished };
}

async function* read(
  file: FileSlice,
  track: number,
  survey: Survey,
): AsyncGenerator<Packet | Damage> {
  let stream: Stream | undefined;
  /** The streams that began together, which make one link of a chain, and those with audio. */
  const serials = new Set<number>();
  let [tracks, isBeginning] = [0, false];
  for await (const page of pagesOf(new FileWindow(file))) {
    if ("bytes" in page) {
      stream?.skip(page);
      continue;
    }
    if (page.isFirst && !isBeginning) {
      serials.clear();
      tracks = 0;
    }
    isBeginning = page.isFirst;
    if (page.isFirst) serials.add(page.serial);
    // A later link may have fewer tracks.
    if (page.isFirst && isAudio(page) && tracks++ <= track) {
      if (stream) yield* stream.finish();
      stream = new Stream(page.serial, stream?.end);
    }
    survey.tracks = Math.max(survey.tracks, tracks);
    if (page.serial === stream?.serial) yield* stream.take(page);
    else if (!serials.has(page.serial)) {
      // Its stream's first page is lost, and nothing can be decoded without that.
      stream?.skip({ bytes: page.parts.reduce((sum, part) => sum + part.length, 0), isPage: true });
    }
  }
  if (!stream)
    throw serials.size > 0 && !isBeginning ? noSound() : damaged("its Ogg header is lost");
  yield* stream.finish();
  survey.isFinished = stream.isFinished;
}
