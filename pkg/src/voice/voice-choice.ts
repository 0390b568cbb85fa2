/** Which of the system's voices fits a sentence. */

/** The scripts of a locale that Unicode's properties know by other names. */
const MIXED: Record<string, string[]> = {
  Hans: ["Hani"],
  Hant: ["Hani"],
  Jpan: ["Hani", "Hira", "Kana"],
  Kore: ["Hang"],
};

/**
 * Apple's joke voices and its robotic ones, by identifier and, where that differs, by name. Their
 * prefix does not tell: `com.apple.speech.synthesis.voice` has ordinary voices too.
 */
const NOVELTIES = new Set(
  `Albert BadNews Bahh Bells Boing Bubbles Cellos Deranged Fred GoodNews Hysterical Jester Junior
  Kathy Organ Princess Ralph Superstar Trinoids Whisper Wobble Zarvox
  Eddy Flo Grandma Grandpa Jacques Reed Rocko Sandy Shelley`.split(/\s+/),
);

/**
 * A voice that can read the sentence's script comes first. Among those, the order is `language`, the
 * page's, the user's, and English. Within a language, an ordinary voice matters more than the region.
 */
export function chooseVoice(
  voices: SpeechSynthesisVoice[],
  sentence: string,
  language: string | undefined,
): SpeechSynthesisVoice | undefined {
  const page = globalThis.document?.documentElement.lang;
  const given = [language, page, ...(globalThis.navigator?.languages ?? []), "en"];
  const wanted = given.flatMap((tag) => (tag ? [normalize(tag)] : []));
  const names = new Intl.DisplayNames("en", { type: "language" });

  function rank(voice: SpeechSynthesisVoice): number[] {
    const tag = normalize(voice.lang);
    const locale = localeOf(tag);
    const aliases = [tag.split("-")[0], locale && names.of(locale.language)?.toLowerCase()];
    const place = wanted.findIndex((one) => aliases.includes(one.split("-")[0]));
    return [
      lettersIn(sentence, locale?.script),
      place < 0 ? -wanted.length : -place,
      Number(!isNovelty(voice)),
      Number(wanted[place] === tag) + Number(wanted.includes(tag)),
      // WebKit marks every voice as the default.
      Number(voice.voiceURI.startsWith("com.apple.voice.")),
      Number(voice.default),
    ];
  }
  const ranked = voices.map((voice) => ({ voice, ranks: rank(voice) }));
  ranked.sort((a, b) =>
    b.ranks.reduce((order, value, at) => order || value - (a.ranks[at] ?? 0), 0),
  );
  return ranked[0]?.voice;
}

/** The URI ends in Apple's identifier, or is a name such as "Eddy (German (Germany))". */
function isNovelty({ voiceURI }: SpeechSynthesisVoice): boolean {
  const name = voiceURI.replace(/^.*com\.apple\..*\.| \(.*| /g, "");
  return voiceURI.includes("com.apple.eloquence.") || NOVELTIES.has(name);
}

/** Android writes "en_US". */
function normalize(tag: string): string {
  return tag.trim().toLowerCase().replaceAll("_", "-");
}

/** `undefined` for a malformed tag, which some engines give. */
function localeOf(tag: string): Intl.Locale | undefined {
  try {
    return new Intl.Locale(tag.split("-")[0] ?? "").maximize();
  } catch {
    return undefined;
  }
}

function lettersIn(sentence: string, script = "Latn"): number {
  const classes = (MIXED[script] ?? [script]).map((name) => `\\p{sc=${name}}`);
  try {
    return sentence.match(new RegExp(`[${classes.join("")}]`, "gu"))?.length ?? 0;
  } catch {
    // Unicode does not have every script that a locale can name.
    return 0;
  }
}
