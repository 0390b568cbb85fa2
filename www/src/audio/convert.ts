import type { Conversions } from "./convert-worker";

/**
 * Gives `undefined` if the file cannot be converted, or once `signal` is aborted. That ends the
 * worker, so abort it when the result is no longer needed.
 */
export function convert<Name extends keyof Conversions>(
  name: Name,
  args: Parameters<Conversions[Name]>,
  signal: AbortSignal,
): Promise<Awaited<ReturnType<Conversions[Name]>> | undefined> {
  const worker = new Worker(new URL("./convert-worker.ts", import.meta.url), { type: "module" });
  worker.postMessage({ name, args });
  return new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = () => resolve(undefined);
    signal.addEventListener("abort", () => {
      worker.terminate();
      resolve(undefined);
    });
  });
}
