// A byte-level BPE tokenizer with Whisper's control tokens, whose words are all the pairs of letters.

const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const CONTROLS = [
  "endoftext",
  "startoftranscript",
  "en",
  "de",
  "translate",
  "transcribe",
  "startofprev",
  "nospeech",
  "notimestamps",
].map((name) => `<|${name}|>`);

/** GPT-2's spelling of each byte. Those that do not print move to U+0100 and up. */
function byteSpellings() {
  let moved = 0x100;
  return Array.from({ length: 256 }, (_, byte) => {
    const prints = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
    return String.fromCodePoint(prints ? byte : moved++);
  });
}

/** A tokenizer.json, every token's id, and the ids of the tokens that are less than a word.
 * `fillers` are further words, which no merge makes. */
export function smallTokenizer(fillers = 0) {
  const bytes = byteSpellings();
  const space = bytes[0x20];
  const merges = [space, ...LETTERS.map((letter) => space + letter)].flatMap((start) =>
    LETTERS.map((letter) => [start, letter]),
  );
  const text = [...bytes, ...merges.map((pair) => pair.join(""))];
  for (let index = 0; index < fillers; index++) text.push(`${space}w${index}`);
  const number = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));
  const ids = number([...text, ...CONTROLS]);
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false };
  const byteLevel = { type: "ByteLevel", add_prefix_space: false, trim_offsets: true };
  const tokenizer = {
    version: "1.0",
    added_tokens: CONTROLS.map((content) => ({
      id: ids[content],
      content,
      special: true,
      ...flags,
    })),
    pre_tokenizer: byteLevel,
    decoder: byteLevel,
    model: { type: "BPE", vocab: number(text), merges: merges.map((pair) => pair.join(" ")) },
  };
  return { tokenizer, ids, fragments: [...bytes.keys()] };
}
