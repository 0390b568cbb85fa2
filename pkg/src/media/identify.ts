import { FileWindow, tag } from "./bytes.js";
import { damaged, empty, notAudio, undecodable } from "./failures.js";
import { openAiff } from "./formats/aiff.js";
import { openFlac } from "./formats/flac.js";
import { openMatroska } from "./formats/matroska/index.js";
import { openMp4 } from "./formats/mp4/index.js";
import { openMpeg } from "./formats/mpeg.js";
import { openOgg } from "./formats/ogg/index.js";
import { id3Bytes } from "./formats/tags.js";
import { openWav } from "./formats/wav.js";
import type { Container, FileSlice } from "./types.js";

// Signatures are matched against a file's first bytes, one character a byte.

const READERS: [RegExp, (file: FileSlice) => Promise<Container>][] = [
  [/^(RIFF|RF64).{4}WAVE/s, openWav],
  [/^FORM.{4}AIF[FC]/s, openAiff],
  [/^OggS/, openOgg],
  [/^fLaC/, openFlac],
  [/^(.{4}(ftyp|styp|moov|moof|mdat)|\0.{3}(wide|free|skip))/s, openMp4],
  [/^.\x45\xdf\xa3/s, openMatroska],
];

/** Several of these carry MPEG audio frames, and would otherwise pass for a broken MP3. */
const OTHER_MEDIA: [RegExp, string][] = [
  [/^RIFX/, "big-endian WAV audio"],
  [/^RIFF.{4}AVI /s, "AVI video"],
  [/^\x30\x26\xb2\x75/, "Windows Media (WMA or WMV)"],
  [/^#!AMR/, "AMR audio"],
  [/^caff/, "CAF audio"],
  [/^FLV/, "Flash video"],
  [/^\v\x77/, "AC-3 audio"],
  [/^\0\0.\xba/s, "an MPEG program stream"],
  [/^(G.{187}G.{187}G|.{4}G.{191}G.{191}G)/s, "an MPEG transport stream"],
];

const CHECK_URL = "If it came from a URL, check the address: the server sent this in its place.";
const NOT_MEDIA: [RegExp, string, string][] = [
  [/^(\xef\xbb\xbf)?\s*(<[!?a-z]{3}|\{\s*")/i, "a web page, XML or JSON", CHECK_URL],
  [/^version https:\/\/git-lfs/, "a Git LFS pointer", "Fetch the file with `git lfs pull`."],
  [/^(\x89PNG|\xff\xd8\xff|.{4}ftyp(hei[cx]|avif))/s, "an image", "Choose a file with sound."],
];

/** Tells a file's format from its bytes, and finds its sound. */
export async function openContainer(file: FileSlice): Promise<Container> {
  const window = new FileWindow(file);
  const start = await id3Bytes(window, 0);
  if (start > file.size) throw damaged("it is cut short, within its ID3 tag");
  if (start === file.size) throw empty("The file holds an ID3 tag and no audio");

  const head = tag(await window.read(start, 512), 0, 512);
  const matches = ([signature]: [RegExp, ...unknown[]]): boolean => signature.test(head);
  const mistake = NOT_MEDIA.find(matches);
  if (mistake) throw notAudio(`${mistake[1]}, not audio`, mistake[2]);
  const other = OTHER_MEDIA.find(matches);
  if (other) throw undecodable(other[1]);
  // MP3 has no signature.
  const open = READERS.find(matches)?.[1] ?? openMpeg;
  return open(file.slice(start));
}
