import { type Chat, type Embedder, SottoError, type Transcriber, type Voice } from "../index.js";
import * as is from "../options.js";
import { ApiError } from "./failures.js";
import { now } from "./responses.js";

/** A model, its load, or a function that loads it when a request first needs it. */
export type Provided<Model> = Model | Promise<Model> | (() => Model | Promise<Model>);

interface Kinds {
  transcriber: Transcriber;
  chat: Chat;
  embedder: Embedder;
  voice: Voice;
}
type Kind = keyof Kinds;

export type FetchModels = { [K in Kind]?: Provided<Kinds[K]> | undefined };

/** A method that only this kind has, and its loader. */
const KINDS: Record<Kind, [method: string, loader: string]> = {
  transcriber: ["transcribe", "loadTranscriber"],
  chat: ["generate", "loadChat"],
  embedder: ["embed", "loadEmbedder"],
  voice: ["synthesize", "loadVoice"],
};

export const idOf = (kind: Kind): string => `sotto-${kind}`;

export class Models {
  readonly #given = new Map<Kind, unknown>();
  readonly #loads = new Map<Kind, Promise<unknown>>();
  readonly #created = now();

  constructor(given: FetchModels) {
    if (is.kindOf(given) !== "Object" || "dispose" in given) {
      const message = "`createFetch` takes an object of models, such as `{ chat }`.";
      throw new SottoError("invalid-option", message);
    }
    for (const kind of Object.keys(KINDS) as Kind[]) {
      const model = given[kind];
      if (model === undefined || model === null) continue;
      // The requests that need it get its failure.
      if (model instanceof Promise) model.catch(() => {});
      else if (typeof model !== "function") checked(kind, model);
      this.#given.set(kind, model);
    }
  }

  async get<K extends Kind>(kind: K): Promise<Kinds[K]> {
    const given = this.#given.get(kind);
    if (!given) {
      const message = `This route has no model. Give \`createFetch\` one as \`${kind}\`.`;
      throw new ApiError(404, "model_not_found", message, "model");
    }
    const load = async (): Promise<unknown> =>
      checked(kind, await (typeof given === "function" ? given() : given));
    const loading = this.#loads.get(kind) ?? load();
    this.#loads.set(kind, loading);
    loading.catch(() => this.#loads.delete(kind));
    return loading as Promise<Kinds[K]>;
  }

  list(): { id: string; object: "model"; created: number; owned_by: string }[] {
    return Array.from(this.#given.keys(), (kind) => ({
      id: idOf(kind),
      object: "model",
      created: this.#created,
      owned_by: "sotto",
    }));
  }

  retrieve(id: string): object {
    const found = this.list().find((model) => model.id === id);
    if (found) return found;
    throw new ApiError(404, "model_not_found", `The model "${id}" is not listed.`, "model");
  }
}

function checked(kind: Kind, model: unknown): unknown {
  const [method, loader] = KINDS[kind];
  if (typeof Object(model)[method] === "function") return model;
  throw is.invalid(`\`${kind}\``, `what \`${loader}\` gives`, model);
}
