// A microphone and a disk that a test of the app controls.

/** Runs in each page, before the app. */
function install() {
  let microphone;
  navigator.mediaDevices.getUserMedia = async () => {
    microphone = new AudioContext().createMediaStreamDestination();
    // With no input, the stream would deliver nothing at all.
    const silence = new ConstantSourceNode(microphone.context, { offset: 0 });
    silence.connect(microphone);
    silence.start();
    return microphone.stream;
  };

  let isFull = false;
  const { put } = IDBObjectStore.prototype;
  IDBObjectStore.prototype.put = function (...record) {
    if (isFull) throw new DOMException("There is no room.", "QuotaExceededError");
    return put.apply(this, record);
  };

  const result = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  let isStalled = false;

  window.devices = {
    async say(url) {
      const { context } = microphone;
      const buffer = await context.decodeAudioData(await (await fetch(url)).arrayBuffer());
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(microphone);
      source.start();
    },
    microphoneState: () => microphone.stream.getTracks()[0].readyState,
    unplug: () => microphone.stream.getTracks()[0].stop(),
    setFull: (value) => (isFull = value),
    /** The app's writes neither commit nor fail, while a transaction of this one's keeps busy. */
    async setStalled(value) {
      isStalled = value;
      if (!value) return;
      const db = await result(indexedDB.open("sotto-app"));
      const store = db.transaction("lines", "readwrite").objectStore("lines");
      const spin = () => {
        if (isStalled) store.count().onsuccess = spin;
        else db.close();
      };
      spin();
    },
    async stored(name) {
      const db = await result(indexedDB.open("sotto-app"));
      return result(db.transaction(name).objectStore(name).getAll()).finally(() => db.close());
    },
    /** The text of each match of `selector`, less what is drawn as not settled. */
    settled: (selector) =>
      [...document.querySelectorAll(selector)].map((element) => {
        const copy = element.cloneNode(true);
        for (const part of copy.querySelectorAll(".unsettled")) part.remove();
        return element.matches(".unsettled") ? "" : copy.textContent.trim();
      }),
    button: (name) =>
      [...document.querySelectorAll("button")].find(
        (it) => it.textContent === name && !it.disabled,
      ),
    /** Resolves at the very change that makes `condition` true, so that no test races the app. */
    when: (condition) =>
      new Promise((resolve, reject) => {
        const observer = new MutationObserver(check);
        const timer = setTimeout(reject, 180_000, new Error(`It never came true: ${condition}`));
        function check() {
          const value = condition();
          if (!value) return;
          observer.disconnect();
          clearTimeout(timer);
          resolve(value);
        }
        const all = { subtree: true, childList: true, characterData: true, attributes: true };
        observer.observe(document.body, all);
        check();
      }),
  };
}

/** Gives later pages of `page`'s profile a `window.devices`. The result calls its methods in `page`. */
export async function withDevices(page) {
  await page.context().addInitScript(install);
  const call = (name, value) =>
    page.evaluate(([name, value]) => window.devices[name](value), [name, value]);
  const names = ["say", "microphoneState", "unplug", "setFull", "setStalled", "stored", "settled"];
  return Object.fromEntries(names.map((name) => [name, (value) => call(name, value)]));
}
