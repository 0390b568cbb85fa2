/** The other workers of a model. The page starts them, for the reason in `bridge.ts`. */

import * as platform from "../platform/index.js";
import type { Dismiss, StartHelperWorker } from "../protocol.js";

export interface HelperWorker {
  /** What is posted here reaches it as a request. */
  requests: MessagePort;
  /** What it posts to its parent arrives here. */
  replies: MessagePort;
  end(): void;
}

/**
 * Has this script started in another worker, which answers `request` with "ready".
 * It gives nothing if that is not allowed.
 */
export async function startHelperWorker(
  name: string,
  request: object,
): Promise<HelperWorker | undefined> {
  const { port1: requests, port2: theirs } = new MessageChannel();
  const { port1: replies, port2: pages } = new MessageChannel();
  const end = (): void => replies.postMessage({ type: "dismiss" } satisfies Dismiss);
  const start: StartHelperWorker = {
    type: "startHelperWorker",
    name,
    requests: theirs,
    replies: pages,
  };
  platform.postToParent(start, [theirs, pages]);
  return new Promise<HelperWorker>((resolve, reject) => {
    replies.onmessage = ({ data }) =>
      data === "ready" ? resolve({ requests, replies, end }) : reject(data);
    // Not by way of the page, which would hold the model's memory until it next collects garbage.
    requests.postMessage(request);
  }).catch(() => void end());
}
