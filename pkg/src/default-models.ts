/** What each loader takes when it is given no model. */

export const DEFAULT_TRANSCRIBER = "openai/whisper-tiny";
export const DEFAULT_CHAT = "HuggingFaceTB/SmolLM2-360M-Instruct";
export const DEFAULT_VOICE = "en_US-ljspeech-medium";
