import { SottoError } from "../errors.js";

/** Opens the microphone until `ended` is aborted. */
export async function openMicrophone(
  constraints: MediaTrackConstraints | undefined,
  ended: AbortSignal,
): Promise<MediaStream> {
  ended.throwIfAborted();
  if (!navigator.mediaDevices) {
    const message = "Only a secure page has a microphone. Serve it over HTTPS or from localhost.";
    throw new SottoError("microphone-unavailable", message);
  }
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: constraints ?? true })
    .catch((error: Error) => Promise.reject(refusal(error)));
  const close = (): void => {
    for (const track of stream.getTracks()) track.stop();
  };
  if (ended.aborted) close();
  else ended.addEventListener("abort", close);
  return stream;
}

function refusal(cause: Error): SottoError {
  switch (cause.name) {
    case "NotAllowedError":
    case "SecurityError":
      return new SottoError(
        "microphone-denied",
        "The microphone was refused. Allow it in the browser's settings for this site, and in " +
          "the system's privacy settings, then try again.",
        { cause },
      );
    case "NotFoundError":
      return unavailable("No microphone was found. Plug one in", cause);
    case "OverconstrainedError": {
      const { constraint } = cause as OverconstrainedError;
      return unavailable(`No microphone fits \`microphone.${constraint}\`. Loosen it`, cause);
    }
    default:
      return unavailable(`The microphone did not open (${cause}). Close what is using it`, cause);
  }
}

function unavailable(problem: string, cause: Error): SottoError {
  return new SottoError("microphone-unavailable", `${problem}, then try again.`, { cause });
}
