/** The entry of opus.js. symphonia has no Opus decoder. */

export { OpusDecoder } from "opus-decoder";
