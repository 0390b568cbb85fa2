/** `sotto/openai`: a `fetch` that answers OpenAI's routes with models in this process. */

import { chatCompletion } from "./chat.js";
import { embeddings } from "./embeddings.js";
import { ApiError, errorResponse } from "./failures.js";
import { type FetchModels, Models } from "./models.js";
import { Incoming } from "./request.js";
import { json, newId } from "./responses.js";
import { speech } from "./speech.js";
import { transcription } from "./transcription.js";

export type { FetchModels, Provided } from "./models.js";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

type Answer = (request: Incoming, models: Models, id: string) => Promise<Response>;

/** A path is matched by its end, so any base URL will do. */
const ROUTES: [method: string, path: RegExp, answer: Answer][] = [
  ["POST", /\/chat\/completions$/, chatCompletion],
  ["POST", /\/embeddings$/, embeddings],
  ["POST", /\/audio\/speech$/, speech],
  ["POST", /\/audio\/transcriptions$/, transcription("transcribe")],
  ["POST", /\/audio\/translations$/, transcription("translate")],
  ["GET", /\/models$/, async (_, models) => json({ object: "list", data: models.list() })],
  ["GET", /\/models\/([^/]+)$/, async (_, models, id) => json(models.retrieve(id))],
];

/** It makes no request of its own. The models stay the caller's to dispose of. */
export function createFetch(given: FetchModels = {}): Fetch {
  const models = new Models(given);
  return async (input, init) => {
    const request = new Incoming(input, init);
    const response = await request.unlessAborted(() => route(request, models).catch(errorResponse));
    response.headers.set("x-request-id", newId("req_"));
    return response;
  };
}

async function route(request: Incoming, models: Models): Promise<Response> {
  const known = ROUTES.filter(([, path]) => path.test(request.path));
  const [, path, answer] = known.find(([method]) => method === request.method) ?? [];
  if (path && answer) return answer(request, models, path.exec(request.path)?.[1] ?? "");
  const advice = request.path.endsWith("/responses")
    ? "Use Chat Completions: `chat.completions.create`, or `openai.chat(model)` in the AI SDK."
    : "Sotto answers chat/completions, embeddings, audio/transcriptions, audio/translations, " +
      "audio/speech and models.";
  const message = `There is no route ${request.method} ${request.path.slice(0, 200)}. ${advice}`;
  throw known.length > 0
    ? new ApiError(405, "method_not_supported", message)
    : new ApiError(404, "unknown_url", message);
}
