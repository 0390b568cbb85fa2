import { loadTranscriber } from "./node_modules/sotto/pkg/dist/index.js";

/** About two lines. */
const LONGEST_CAPTION = 140;
/** How long a caption stays when no other follows. */
const LINGER_MS = 5000;

const query = new URLSearchParams(location.search);
const tabId = Number(query.get("tab"));

/**
 * @param {string} text
 * @param {boolean} [isOver]
 */
const send = (text, isOver) => chrome.runtime.sendMessage({ tabId, text, isOver });

async function caption() {
  // The id lasts only a few seconds, so this comes before the model.
  const source = { chromeMediaSource: "tab", chromeMediaSourceId: query.get("stream") };
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { mandatory: source } });
  // Chrome mutes a tab that is captured, so its sound is played from here.
  const speakers = new AudioContext();
  speakers.createMediaStreamSource(stream).connect(speakers.destination);

  let shown;
  const transcriber = await loadTranscriber(undefined, {
    onProgress({ phase, loaded, total }) {
      const percent = phase === "download" && total ? Math.floor((100 * loaded) / total) : 100;
      if (percent !== shown) send(`Loading the model: ${percent}%`);
      shown = percent;
    },
  });
  send("Listening");
  let clearing = setTimeout(send, LINGER_MS, "");
  for await (const { text } of transcriber.listen(stream)) {
    clearTimeout(clearing);
    clearing = setTimeout(send, LINGER_MS, "");
    const end = text.slice(-LONGEST_CAPTION);
    send(end === text ? text : `…${end.replace(/^\S{0,20} /, "")}`);
  }
}

caption().then(
  () => send("", true),
  (error) => send(error.message, true),
);
