/**
 * Decodes long files in a worker of its own. WebCodecs takes a turn of the event loop for each packet,
 * so beside the model it would get through 20 ms of audio for each slice of the model's work.
 */

import { SottoError } from "../../errors.js";
import type { AudioFile, FileSlice, Pcm, Span } from "../../media/types.js";
import * as platform from "../../platform/index.js";
import type { Assets, Calls, Cancel, Failure } from "../../protocol.js";
import { Queue } from "../../queue.js";
import type { Call } from "../call.js";
import { type HelperWorker, startHelperWorker } from "../helper-worker.js";
import { importAsset } from "../modules.js";

type Media = typeof import("../../media/index.js");
type Open = (file: FileSlice) => Promise<AudioFile>;

/** A shorter file is one window, so the model waits for all of it anyway. */
const LONG_SECONDS = 30;
/** The pieces that may wait for the thread that they were sent to. */
export const AHEAD = 16;

export interface ReaderRequest {
  type: "startReader";
  assets: Assets;
}

export class Reader {
  readonly #open: Open;
  readonly #worker: HelperWorker | undefined;

  private constructor(open: Open, worker: HelperWorker | undefined) {
    this.#open = open;
    this.#worker = worker;
  }

  /** It comes with the model, so that the first file needs no network. */
  static async start(assets: Assets): Promise<Reader> {
    const open = await loadMedia(assets);
    if (!platform.canPostBlobs) return new Reader(open, undefined);
    const request: ReaderRequest = { type: "startReader", assets };
    return new Reader(open, await startHelperWorker("sotto-reader", request));
  }

  async open(file: FileSlice): Promise<AudioFile> {
    const [opened, worker] = [await this.#open(file), this.#worker];
    if (!worker || (opened.duration ?? Infinity) < LONG_SECONDS) return opened;
    return { ...opened, pieces: (onLoss) => piecesFrom(worker, file, onLoss) };
  }
}

async function loadMedia(assets: Assets): Promise<Open> {
  const { openAudio, prefetchDecoders } = await importAsset<Media>(assets.media);
  await prefetchDecoders(assets);
  return (file) => openAudio(file, assets);
}

async function* piecesFrom(
  worker: HelperWorker,
  file: FileSlice,
  onLoss: (span: Span) => void,
): AsyncGenerator<Pcm> {
  const { port1: port, port2 } = new MessageChannel();
  const replies = new Queue<Calls["read"]["reply"] | Failure>();
  const send = (command: Calls["read"]["command"] | Cancel): void => port.postMessage(command);
  const crashed = ({ data }: MessageEvent<Failure>): void => replies.push(data);
  port.onmessage = ({ data }) => replies.push(data);
  worker.replies.addEventListener("message", crashed);
  worker.requests.postMessage({ type: "read", file, port: port2 }, [port2]);
  try {
    for await (const reply of replies) {
      if (reply.type === "done") return;
      if (reply.type === "failed") throw new SottoError(reply.code, reply.message);
      if (reply.type === "lost") {
        onLoss(reply.span);
        continue;
      }
      send({ type: "taken" });
      yield reply.pcm;
    }
  } finally {
    worker.replies.removeEventListener("message", crashed);
    send({ type: "cancel" });
    port.close();
  }
}

// The rest runs in the reader's worker.

let open: Open;

export async function runReader(request: ReaderRequest): Promise<void> {
  open = await loadMedia(request.assets);
  platform.postToParent("ready");
}

export async function read(file: FileSlice, call: Call<"read">): Promise<void> {
  const { pieces } = await open(file);
  let sent = 0;
  for await (const pcm of pieces((span) => call.reply({ type: "lost", span }))) {
    if (sent++ >= AHEAD && (await call.commands.next()).done) return;
    const buffers = pcm.channels.map(({ buffer }) => buffer);
    call.reply({ type: "piece", pcm }, buffers);
  }
  call.reply({ type: "done" });
}
