/** Failures in OpenAI's shape. */

import { type ErrorCode, SottoError } from "../index.js";
import { json } from "./responses.js";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly param: string | null = null,
  ) {
    super(message);
  }
}

export function unsupported(param: string, reason: string): ApiError {
  return new ApiError(
    400,
    "unsupported_parameter",
    `\`${param}\` is not supported: ${reason}`,
    param,
  );
}

export function invalid(param: string, expected: string): ApiError {
  return new ApiError(400, "invalid_value", `\`${param}\` must be ${expected}.`, param);
}

/** The library's errors that are not a server's. Any other is a 500, with its own code. */
const KNOWN: Partial<Record<ErrorCode, [status: number, code: string, param?: string]>> = {
  "invalid-option": [400, "invalid_value"],
  "invalid-schema": [400, "invalid_json_schema"],
  "context-overflow": [400, "context_length_exceeded", "messages"],
  "unknown-language": [400, "invalid_language_format", "language"],
  "invalid-audio": [400, "invalid_value", "file"],
  "unsupported-audio": [400, "invalid_value", "file"],
  "damaged-audio": [400, "invalid_value", "file"],
  "empty-audio": [400, "audio_too_short", "file"],
  "model-not-found": [404, "model_not_found", "model"],
  "queue-full": [429, "rate_limit_exceeded"],
  network: [503, "network"],
};

/** The library's names for options, and OpenAI's. */
const PARAMS: Record<string, string> = {
  jsonSchema: "response_format",
  toolChoice: "tool_choice",
  parameters: "tools",
  vocabulary: "keywords",
  prompt: "prompt",
  stop: "stop",
  tools: "tools",
};

/** These may go better when the client tries again. */
const TRANSIENT = ["rate_limit_exceeded", "network", "device_failed"];

/** `param` is to blame where a refusal of the library names no option. */
export function toApiError(error: unknown, param?: string): ApiError {
  if (error instanceof ApiError) return error;
  if (!(error instanceof SottoError)) {
    return new ApiError(500, "internal", String(Object(error).message ?? error));
  }
  const [status, code, own] = KNOWN[error.code] ?? [500, error.code.replaceAll("-", "_")];
  let named: string | undefined;
  const message = error.message.replace(/`(\w+)`/g, (quoted, name: string) => {
    if (!Object.hasOwn(PARAMS, name)) return quoted;
    named ??= PARAMS[name];
    return name === "parameters" ? quoted : `\`${PARAMS[name]}\``;
  });
  return new ApiError(status, code, message, own ?? (status === 400 ? (named ?? param) : null));
}

export function errorBody(error: unknown): object {
  const { status, message, param, code } = toApiError(error);
  const type =
    status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  return { error: { message, type, param, code } };
}

export function errorResponse(error: unknown): Response {
  const { status, code } = toApiError(error);
  return json(errorBody(error), status, { "x-should-retry": `${TRANSIENT.includes(code)}` });
}
