/** The entry of node-proxy.js, which is loaded only where a proxy is set. Node's `fetch` ignores one. */

import { EnvHttpProxyAgent, fetch as undiciFetch } from "undici";

const { env } = process;
const forAll = env.all_proxy || env.ALL_PROXY;
const dispatcher = new EnvHttpProxyAgent({
  httpProxy: env.http_proxy || env.HTTP_PROXY || forAll,
  httpsProxy: env.https_proxy || env.HTTPS_PROXY || forAll,
});

export const fetchByProxy = ((url: URL, init: object): unknown =>
  undiciFetch(url, { ...init, dispatcher })) as typeof fetch;
