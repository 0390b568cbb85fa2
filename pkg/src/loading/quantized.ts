/** Well-known checkpoints whose weights are also on the hub at 8 bits, in a file of about a quarter of the size. */

export interface HubFile {
  repository: string;
  name: string;
}

/** whisper.cpp hosts no such file for large-v1 or large-v3. */
const WHISPER = /^openai\/whisper-((?:tiny|base|small|medium)(?:\.en)?|large-v2|large-v3-turbo)$/;
const SMOLLM2 = "HuggingFaceTB/SmolLM2-360M-Instruct";
const PARAKEET = "parakeet-tdt-0.6b-v3";

export function quantizedFileOf(id: string): HubFile | undefined {
  const [, size] = WHISPER.exec(id) ?? [];
  if (size) return { repository: "ggerganov/whisper.cpp", name: `ggml-${size}-q8_0.bin` };
  if (id === `nvidia/${PARAKEET}`) {
    return { repository: "ggml-org/parakeet-GGUF", name: `ggml-${PARAKEET}-q8_0.bin` };
  }
  if (id !== SMOLLM2) return undefined;
  return { repository: `${id}-GGUF`, name: "smollm2-360m-instruct-q8_0.gguf" };
}
