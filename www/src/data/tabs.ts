// What one tab tells the others, so that they agree.

export interface Topic<News> {
  tell(news: News): void;
  /** It hears the other tabs, and not this one. */
  listen(listener: (news: News) => void, signal?: AbortSignal): void;
}

export function topic<News = void>(name: string): Topic<News> {
  const channel = new BroadcastChannel(`sotto-app.2.${name}`);
  return {
    tell: (news) => channel.postMessage(news),
    listen: (listener, signal) =>
      channel.addEventListener("message", ({ data }) => listener(data), { signal }),
  };
}
