// The media module alone: files in, samples or coded errors out. ffmpeg is the reference.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { after, before, describe, test } from "node:test";
import { convert, launch, speech } from "../support/index.mjs";
import { decodeMedia } from "../support/media.mjs";

/** Encoders pad the end of a lossy file by up to this many seconds. */
const PADDING = 0.1;
const PICTURE = "-f lavfi -i color=s=32x32:r=5:d=2 -c:v mpeg4";
const UNSEEKABLE = "-seekable 0";

let app;
let clip;

before(async () => {
  app = await launch();
  clip = await speech("The quick brown fox jumps over the lazy dog.");
});

after(async () => {
  await app?.close();
  assert.deepEqual(app.errors, []);
});

const make = (extension, args = "") => convert(clip, extension, args.split(" ").filter(Boolean));
const bytesOf = async (extension, args) => readFile(await make(extension, args));
const decode = (content, options) => decodeMedia(app, content, options);

function assertClose(actual, expected, tolerance = PADDING) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not close to ${expected}`);
}

async function secondsOf(path) {
  const raw = await convert(path, "raw", ["-f", "u8", "-ac", "1", "-ar", "8000"]);
  return (await readFile(raw)).length / 8000;
}

async function assertDecodes(content, seconds, options) {
  const result = await decode(content, options);
  assert.deepEqual([result.error, result.losses], [undefined, []]);
  assertClose(result.seconds, seconds);
  if (result.duration !== undefined) assertClose(result.duration, seconds);
  return result;
}

async function assertFails(content, code, message, options) {
  const { error } = await decode(content, options);
  assert.deepEqual([error?.name, error?.code], ["SottoError", code], error?.message);
  assert.match(error.message, message);
}

/** The energy of the difference from ffmpeg's samples, as a share of theirs. */
async function errorAgainstFfmpeg(path, pieces, rate) {
  const raw = await readFile(await convert(path, "raw", ["-f", "f32le", "-ar", `${rate}`]));
  const interleaved = pieces.flatMap((channels) =>
    Array.from(channels[0]).flatMap((_, frame) => channels.map((channel) => channel[frame])),
  );
  let [error, energy] = [0, 0];
  for (let i = 0; i < raw.length / 4; i++) {
    const expected = raw.readFloatLE(4 * i);
    error += ((interleaved[i] ?? 0) - expected) ** 2;
    energy += expected ** 2;
  }
  return error / energy;
}

describe("streams the samples that ffmpeg decodes", () => {
  const RIGHT_ONLY = "-af pan=stereo|c1=c0";
  const cases = [
    ["8-bit WAV", "wav", "-c:a pcm_u8", "1x22050"],
    ["16-bit WAV, on one channel of two", "wav", RIGHT_ONLY, "2x22050"],
    ["24-bit extensible WAV", "wav", "-c:a pcm_s24le -ac 6 -ar 8000", "6x8000"],
    ["32-bit WAV", "wav", "-c:a pcm_s32le -ar 96000", "1x96000"],
    ["float WAV", "wav", "-c:a pcm_f32le", "1x22050"],
    ["double WAV", "wav", "-c:a pcm_f64le", "1x22050"],
    ["mu-law WAV", "wav", "-c:a pcm_mulaw -ar 8000", "1x8000"],
    ["A-law WAV", "wav", "-c:a pcm_alaw -ar 8000", "1x8000"],
    ["streamed WAV", "wav", UNSEEKABLE, "1x22050"],
    ["RF64", "wav", "-rf64 always", "1x22050"],
    ["MP3 in WAV", "wav", "-c:a libmp3lame", "1x22050"],
    ["GSM in WAV", "wav", "-c:a libgsm_ms -ar 8000", "1x8000", 0.01],
    ["IMA ADPCM WAV", "wav", "-c:a adpcm_ima_wav -ar 8000", "1x8000"],
    ["stereo IMA ADPCM WAV", "wav", `-c:a adpcm_ima_wav ${RIGHT_ONLY}`, "2x22050"],
    ["Microsoft ADPCM WAV", "wav", `-c:a adpcm_ms ${RIGHT_ONLY}`, "2x22050"],
    ["ADPCM AIFF", "aiff", "-c:a adpcm_ima_qt", "1x22050"],
    ["MP2", "mp2", "-ar 48000 -b:a 128k", "1x48000"],
    ["16-bit AIFF", "aiff", RIGHT_ONLY, "2x22050"],
    ["24-bit AIFF", "aiff", "-c:a pcm_s24be", "1x22050"],
    ["little-endian AIFF", "aiff", "-c:a pcm_s16le", "1x22050"],
    ["float AIFF", "aiff", "-c:a pcm_f32be", "1x22050"],
    ["MP3", "mp3", "-ar 44100 -ac 2", "2x44100"],
    ["variable-rate MP3 with no header", "mp3", "-q:a 4 -write_xing 0", "1x22050"],
    ["ADTS", "aac", "", "1x22050"],
    ["M4A", "m4a", "", "1x22050"],
    ["5.1 M4A", "m4a", "-ac 6", "6x22050"],
    ["fragmented M4A", "m4a", "-movflags empty_moov -frag_duration 500000", "1x22050"],
    ["16-bit ALAC", "m4a", `-c:a alac ${RIGHT_ONLY}`, "2x22050"],
    ["24-bit 5.1 ALAC", "m4a", "-c:a alac -sample_fmt s32p -ac 6 -ar 16000", "6x16000"],
    ["FLAC", "flac", RIGHT_ONLY, "2x22050"],
    ["streamed 24-bit FLAC", "flac", `-sample_fmt s32 -ar 48000 ${UNSEEKABLE}`, "1x48000"],
    ["Ogg Vorbis", "ogg", "", "1x22050"],
    ["Ogg FLAC", "oga", "-c:a flac", "1x22050"],
    ["Ogg Opus", "opus", "", "1x48000"],
    ["5.1 Ogg Opus", "opus", "-ac 6", "6x48000", Infinity],
    // At other rates, ffmpeg writes two different amounts of priming.
    ["WebM with Opus", "webm", `${RIGHT_ONLY} -ar 48000`, "2x48000"],
    ["WebM with Vorbis", "webm", "-c:a libvorbis", "1x22050"],
    ["MP4 with Opus", "mp4", "-c:a libopus -ar 48000", "1x48000"],
    ["MP4 with MP3", "mp4", "-c:a libmp3lame", "1x22050"],
    ["MP4 with FLAC", "mp4", "-c:a flac -strict -2", "1x22050"],
    ["MOV with AAC", "mov", "", "1x22050"],
    ["MOV with 24-bit PCM", "mov", "-c:a pcm_s24le -ac 2", "2x22050"],
    ["MOV with float PCM at 96 kHz", "mov", "-c:a pcm_f32le -ar 96000", "1x96000"],
    ["MOV with mu-law", "mov", "-c:a pcm_mulaw", "1x22050"],
    ["MOV with ADPCM", "mov", "-c:a adpcm_ima_qt", "1x22050"],
    ["Matroska with PCM", "mka", "-c:a pcm_s24le", "1x22050"],
    ["Matroska with ALAC", "mka", "-c:a alac", "1x22050"],
    ["MP4 video", "mp4", PICTURE, "1x22050"],
    ["MOV video with PCM", "mov", `${PICTURE} -c:a pcm_s16be`, "1x22050"],
    ["Matroska video with FLAC", "mkv", `${PICTURE} -c:a flac`, "1x22050"],
  ];
  for (const [name, extension, args, layout, tolerance = 1e-3] of cases) {
    test(name, async () => {
      const path = await make(extension, args);
      // symphonia's AAC has two channels at most.
      const ways = name === "5.1 M4A" ? [{}] : [{}, { webCodecs: "missing" }];
      for (const way of ways) {
        const options = { keepSamples: true, ...way };
        const result = await assertDecodes(path, await secondsOf(path), options);
        assert.deepEqual(result.layouts, [layout]);
        const error = await errorAgainstFfmpeg(path, result.samples, layout.split("x")[1]);
        assertClose(error, 0, tolerance);
        if (!way.webCodecs) assert.equal(result.fetched, /ADPCM|ALAC/.test(name));
      }
    });
  }
});

describe("gives all of the sound", () => {
  test("of WebM", async () => {
    const { duration } = await assertDecodes(await make("webm"), await secondsOf(clip));
    assert.ok(duration > 0);
  });

  test("of MP4 with Vorbis", async () => {
    await assertDecodes(await make("mp4", "-c:a libvorbis"), await secondsOf(clip));
  });

  for (const mimeType of ["audio/webm", "audio/mp4"]) {
    test(`of a MediaRecorder's ${mimeType} chunks, and of two takes in one Blob`, async (t) => {
      const take = () =>
        app.page.evaluate(async (mimeType) => {
          if (!MediaRecorder.isTypeSupported(mimeType)) return undefined;
          const context = new AudioContext();
          const [tone, sink] = [context.createOscillator(), context.createMediaStreamDestination()];
          tone.connect(sink);
          tone.start();
          const recorder = new MediaRecorder(sink.stream, { mimeType });
          const chunks = [];
          recorder.ondataavailable = ({ data }) => {
            if (chunks.push(data) === 8) recorder.stop();
          };
          recorder.start(100);
          await new Promise((resolve) => recorder.addEventListener("stop", resolve));
          await context.close();
          return new Uint8Array(await new Blob(chunks).arrayBuffer());
        }, mimeType);
      const takes = [await take(), await take()];
      if (!takes[0]) return t.skip("This browser does not record it.");
      let sum = 0;
      for (const bytes of takes) {
        const { error, seconds, losses, fetched } = await decode(bytes);
        assert.deepEqual([error, losses, fetched], [undefined, [], false]);
        assert.ok(seconds > 0.3);
        sum += seconds;
      }
      const { error, seconds, losses } = await decode(Buffer.concat(takes));
      assert.deepEqual([error, losses], [undefined, []]);
      assertClose(seconds, sum);
    });
  }

  test("of a WAV whose header was never finished, or is stale", async () => {
    for (const size of [0, 0x7fff_f000, 2, 20_000]) {
      const bytes = await readFile(clip);
      bytes.writeUInt32LE(size + 36, 4);
      bytes.writeUInt32LE(size, bytes.indexOf("data") + 4);
      await assertDecodes(bytes, await secondsOf(clip));
    }
  });

  for (const extension of ["mp3", "aac", "ogg", "wav", "aiff", "flac", "mka", "m4a"]) {
    test(`of joined .${extension} files that differ in rate and channels`, async () => {
      const paths = [await make(extension), await make(extension, "-ar 44100 -ac 2")];
      const joined = Buffer.concat(await Promise.all(paths.map((path) => readFile(path))));
      const seconds = (await secondsOf(paths[0])) + (await secondsOf(paths[1]));
      const result = await decode(joined);
      assert.deepEqual([result.error, result.losses], [undefined, []]);
      assert.deepEqual(result.layouts, ["1x22050", "2x44100"]);
      assertClose(result.seconds, seconds);
    });
  }

  test("of two takes with a broken one between them", async () => {
    const formats = [["wav"], ["aiff"], ["webm", "-live 1"], ["mp4", "-movflags empty_moov"]];
    for (const [extension, args] of formats) {
      const path = await make(extension, args);
      const [bytes, each] = [await readFile(path), await secondsOf(path)];
      const stub = bytes.subarray(0, args ? 100 : 30);
      for (const count of [1, 2]) {
        const parts = [bytes, stub, bytes].slice(0, count + 1);
        const { error, seconds, losses } = await decode(Buffer.concat(parts));
        assert.deepEqual([error, losses.length], [undefined, 1], `${extension} ${count}`);
        assertClose(seconds, count * each, 2 * PADDING);
      }
    }
  });

  test("of a WAV with two chunks of samples, and none of a tag that is cut", async () => {
    const bytes = await readFile(clip);
    bytes.writeUInt32LE(bytes.length - 44, 40);
    await assertDecodes(Buffer.concat([bytes, bytes.subarray(36)]), 2 * (await secondsOf(clip)));
    const tag = Buffer.concat([Buffer.from("id3 \0\0\x01\0"), Buffer.alloc(60_000, 7)]);
    await assertDecodes(Buffer.concat([bytes, tag]), await secondsOf(clip));
  });

  test("of AAC in other profiles and layouts, past the first batch", async () => {
    for (const args of ["-af aloop=3:size=200000,pan=quad|c0=c0", "-profile:a aac_main"]) {
      for (const extension of ["aac", "m4a"]) {
        const path = await make(extension, args);
        await assertDecodes(path, await secondsOf(path));
      }
    }
  });

  test("of Ogg Vorbis with a bad byte in its comments", async () => {
    const bytes = await bytesOf("ogg", "-metadata title=Minutes");
    bytes[bytes.indexOf("Minutes")] ^= 1;
    await assertDecodes(bytes, await secondsOf(clip));
  });

  test("from its start, of a file whose clock begins late", async () => {
    for (const extension of ["webm", "mp4"]) {
      await assertDecodes(await make(extension, "-output_ts_offset 100"), await secondsOf(clip));
    }
  });

  test("of files with tags at both ends", async () => {
    const head = Buffer.concat([Buffer.from("ID3\x03\0\0\0\x01\0\0"), Buffer.alloc(2 ** 14)]);
    const tail = Buffer.from("TAG".padEnd(128));
    for (const extension of ["mp3", "flac", "ogg", "wav", "m4a"]) {
      const tagged = Buffer.concat([head, await bytesOf(extension), tail]);
      await assertDecodes(tagged, await secondsOf(clip));
    }
  });

  test("of a video, at the video's times, when the sound starts late", async () => {
    for (const extension of ["mp4", "mkv"]) {
      const late = await make(extension, `${PICTURE} -c:a aac -af asetpts=PTS+1/TB`);
      await assertDecodes(late, 1 + (await secondsOf(clip)));
    }
  });

  test("of a video whose sound ends early", async () => {
    const path = await make("mkv", PICTURE.replace("d=2", "d=20"));
    const { error, seconds } = await decode(path);
    assert.equal(error, undefined);
    assertClose(seconds, await secondsOf(clip));
  });

  test("at its times, after a gap in the timestamps", async () => {
    const gap = "-af asetpts='PTS+gte(T,1)*7/TB'";
    for (const extension of ["webm", "mp4", "mka"]) {
      await assertDecodes(await make(extension, gap), 7 + (await secondsOf(clip)));
    }
  });

  test("of a second track, when the first has only a click or cannot be decoded", async () => {
    const silence = "-f lavfi -i aevalsrc='lt(t,0.005)/100|0':s=8000:d=2 -map 1 -map 0";
    const cases = [["mkv"], ["mp4"], ["ogg"], ["mkv", "-c:a:0 wmav2 -b:a:0 32k"]];
    for (const [extension, args = ""] of cases) {
      const { error, layouts } = await decode(await make(extension, `${silence} ${args}`));
      assert.deepEqual([error, layouts], [undefined, ["1x22050"]]);
    }
  });

  test("when WebCodecs fails in mid-file", async () => {
    for (const extension of ["mp3", "m4a", "webm"]) {
      const path = await make(extension, "-af aloop=9:size=200000");
      const options = { webCodecs: "failing" };
      const { fetched } = await assertDecodes(path, await secondsOf(path), options);
      assert.ok(fetched);
    }
  });
});

test("an AAC frame that holds no audio is a loss, whichever decoder meets it", async () => {
  const bytes = await bytesOf("aac");
  let at = 0;
  for (let frame = 0; frame < 20; frame++) at += (bytes.readUInt32BE(at + 3) >> 13) & 0x1fff;
  bytes[at + 7] = 0xf5;
  for (const way of [{}, { webCodecs: "missing" }, { isOffline: true }]) {
    const { losses } = await decode(bytes, way);
    assert.equal(losses.length, 1);
    assertClose(losses[0].start, (20 * 1024) / 22_050, 0.001);
  }
});

describe("a long file", () => {
  const long = (extension, args) =>
    convert(clip, extension, `-af apad=whole_dur=2400 -ar 8000 ${args}`.split(" "));

  test("is read only as far as its pieces are taken", async () => {
    const { seconds, duration, bytesRead } = await decode(await long("wav", "-ac 1"), {
      maxPieces: 3,
    });
    assert.deepEqual([seconds, duration], [3, 2400]);
    assert.ok(bytesRead > 0 && bytesRead < 4e6, `${bytesRead} bytes of 38 MB were read`);
  });

  test("streams with no length in its header, and without WebCodecs", async () => {
    const path = await long("oga", "-c:a flac -frame_size 16384");
    for (const way of [{}, { webCodecs: "missing" }]) await assertDecodes(path, 2400, way);
  });
});

describe("refuses", () => {
  test("a file with no samples", async () => {
    await assertFails(new Uint8Array(0), "empty-audio", /0 bytes/);
    for (const extension of ["wav", "aiff", "flac"]) {
      await assertFails(await make(extension, "-t 0"), "empty-audio", /no audio samples/);
    }
  });

  test("a file that is cut within its header, or before its index", async () => {
    for (const extension of ["wav", "aiff", "mp3", "m4a", "flac", "ogg", "opus", "webm"]) {
      const bytes = await bytesOf(extension);
      await assertFails(bytes.subarray(0, 30), "damaged-audio", /download it again/);
    }
    const bytes = await bytesOf("m4a");
    await assertFails(bytes.subarray(0, bytes.length * 0.8), "damaged-audio", /index is missing/);
  });

  const declared = [["wav"], ["wav", "-rf64 always"], ["aiff"], ["mp3"], ["flac"], ["webm"]];
  for (const [extension, args = ""] of [...declared, ["m4a", "-movflags faststart"]]) {
    test(`a .${extension} ${args} that has lost over two seconds, after what is left`, async () => {
      const bytes = await bytesOf(extension, `-af aloop=3:size=200000 ${args}`);
      const { error, seconds, losses } = await decode(bytes.subarray(0, bytes.length / 2));
      assert.equal(error?.code, "damaged-audio");
      assert.match(error.message, /cut short/);
      assertClose(seconds, 2 * (await secondsOf(clip)), 1);
      assert.equal(losses.length, 1);
      assertClose(losses[0].end, 4 * (await secondsOf(clip)));
    });
  }

  test("a file whose decoder cannot be fetched, as a failure of the network", async () => {
    const way = { webCodecs: "missing", isOffline: true };
    await assertFails(await make("mp3"), "network", /codecs\.(js|wasm) did not load/, way);
    await assertFails(await make("opus"), "network", /opus\.js did not load/, way);
  });

  test("what is not audio", async () => {
    const noise = createHash("shake256", { outputLength: 200_000 }).digest();
    await assertFails(noise, "unsupported-audio", /no known audio format/);
    await assertFails(Buffer.from("Dear diary"), "unsupported-audio", /no known audio format/);
    await assertFails(Buffer.from("<!doctype html>"), "unsupported-audio", /check the address/);
  });

  test("raw samples, which can look like MP3 frames", async () => {
    await assertFails(await make("raw", "-f s16le"), "unsupported-audio", /no known audio format/);
  });

  test("a video with no sound", async () => {
    for (const extension of ["mp4", "mkv"]) {
      const silent = await make(extension, `${PICTURE} -an`);
      await assertFails(silent, "unsupported-audio", /no audio track/);
    }
  });

  test("a codec that nothing decodes, by its name", async () => {
    await assertFails(await make("wav", "-c:a g722 -ar 16000"), "unsupported-audio", /G.722/);
    await assertFails(await make("mp4", "-c:a ac3"), "unsupported-audio", /AC-3.*ffmpeg/);
    await assertFails(await make("mp2", "-ar 48000"), "unsupported-audio", /384 kbit.s mono MP2/);
    await assertFails(await make("wma"), "unsupported-audio", /WMA/);
  });
});
