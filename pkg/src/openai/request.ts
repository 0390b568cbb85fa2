import { kindOf } from "../options.js";
import { ApiError } from "./failures.js";
import { Params } from "./params.js";

/** The arguments of a `fetch`. */
export class Incoming {
  readonly method: string;
  readonly path: string;
  /** Aborted once nobody waits for the response. */
  readonly signal: AbortSignal;
  readonly #cancelled = new AbortController();
  readonly #request: Request | undefined;
  readonly #init: RequestInit;

  constructor(input: string | URL | Request, init: RequestInit | undefined) {
    this.#request = typeof input === "object" && "url" in input ? input : undefined;
    this.#init = init ?? {};
    this.method = (init?.method ?? this.#request?.method ?? "GET").toUpperCase();
    const { pathname } = new URL(this.#request?.url ?? String(input), "http://localhost");
    this.path = pathname.replace(/\/$/, "");
    const signal = init?.signal ?? this.#request?.signal;
    this.signal = AbortSignal.any([this.#cancelled.signal, ...(signal ? [signal] : [])]);
  }

  cancel(reason?: unknown): void {
    this.#cancelled.abort(reason);
  }

  /** As `fetch` does, it rejects at once with the reason of an abort, even while a model loads. */
  async unlessAborted(answer: () => Promise<Response>): Promise<Response> {
    const { signal } = this;
    signal.throwIfAborted();
    const over = new AbortController();
    return new Promise<Response>((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason), { signal: over.signal });
      answer().then(resolve, reject);
    }).finally(() => over.abort());
  }

  async json(): Promise<Params> {
    const body: unknown = await this.#body()
      .json()
      .catch(() => undefined);
    if (kindOf(body) === "Object") return new Params(body);
    throw new ApiError(400, "invalid_json", "The request's body must be a JSON object.");
  }

  /** Fields such as `keywords[]` become lists. */
  async form(): Promise<Params> {
    const { body } = this.#init;
    // Encoding a form and parsing it again would read its whole file into memory.
    const form =
      kindOf(body) === "FormData"
        ? (body as FormData)
        : await this.#body()
            .formData()
            .catch(() => undefined);
    if (!form) {
      throw new ApiError(400, "invalid_form", "The request's body must be multipart/form-data.");
    }
    const fields = new Map<string, unknown>();
    for (const key of new Set(form.keys())) {
      const [name, values] = [key.replace(/\[.*/, ""), form.getAll(key)];
      if (key.endsWith("[]") || values.length > 1) fields.set(name, values);
      else if (name !== key) fields.set(name, { [key]: values[0] });
      else if (values[0] !== "") fields.set(name, values[0]);
    }
    return new Params(Object.fromEntries(fields));
  }

  #body(): Body {
    const { body, headers = this.#request?.headers } = this.#init;
    return this.#request && body === undefined ? this.#request : new Response(body, { headers });
  }
}
