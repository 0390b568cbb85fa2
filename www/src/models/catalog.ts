// The models that the app offers. The first of each kind is its default.

export type Kind = "speech" | "chat" | "voice" | "notes";

export interface Offered {
  id: string;
  name: string;
  /** Of the download: the 8-bit file where the hub has one, and otherwise the checkpoint. */
  bytes: number;
  about: string;
  /** Of the stored model, where that is far smaller. */
  storedBytes?: number;
  /** Of a speech model that does not know all of Whisper's. */
  languages?: string[];
  credit?: { work: string; author: string; licence: string; licenceUrl: string };
}

const offer = (id: string, name: string, megabytes: number, about: string): Offered => ({
  id,
  name,
  bytes: megabytes * 1e6,
  about,
});

const PARAKEET: Offered = {
  ...offer(
    "nvidia/parakeet-tdt-0.6b-v3",
    "Parakeet",
    2500,
    "The accurate choice, for English and 24 other European languages",
  ),
  storedBytes: 680e6,
  languages: "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split(
    " ",
  ),
  credit: {
    work: "Parakeet TDT 0.6B v3",
    author: "NVIDIA",
    licence: "CC BY 4.0",
    licenceUrl: "https://creativecommons.org/licenses/by/4.0/",
  },
};
const TURBO = offer(
  "openai/whisper-large-v3-turbo",
  "Whisper turbo",
  874,
  "Accurate in the most languages, and slow without a graphics card",
);

export const CATALOG: Record<Kind, [Offered, ...Offered[]]> = {
  speech: [
    offer("openai/whisper-tiny", "Whisper tiny", 44, "The fastest, and best for live speech"),
    PARAKEET,
    offer("openai/whisper-base", "Whisper base", 82, "Fewer mistakes than tiny, at half its speed"),
    offer("openai/whisper-small", "Whisper small", 264, "For files, and other languages"),
    TURBO,
  ],
  chat: [
    offer("HuggingFaceTB/SmolLM2-360M-Instruct", "SmolLM2 360M", 386, "Answers well from notes"),
    offer("HuggingFaceTB/SmolLM2-135M-Instruct", "SmolLM2 135M", 271, "Quicker, and often wrong"),
  ],
  voice: [offer("en_US-ljspeech-medium", "Piper LJSpeech", 64, "Reads English aloud")],
  notes: [offer("sentence-transformers/all-MiniLM-L6-v2", "MiniLM", 91, "For notes in English")],
};

/** An empty code is any language. */
export const knows = ({ languages }: Offered, code: string): boolean =>
  !code || !languages || languages.includes(code);

export const mostAccurate = (code: string): Offered => (knows(PARAKEET, code) ? PARAKEET : TURBO);
