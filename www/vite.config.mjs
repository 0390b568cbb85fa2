import { defineConfig } from "vite";
import { VitePWA } from "vite-plugin-pwa";
import { hubPlugin } from "../scripts/lib/hub.mjs";
import { pendingPlugin } from "../scripts/lib/pending.mjs";
import { ISOLATION } from "./src/offline/isolation.ts";

const installable = VitePWA({
  strategies: "injectManifest",
  srcDir: "src/offline",
  filename: "sw.ts",
  injectRegister: false,
  includeManifestIcons: false,
  // The service worker itself decides which of these wait until they are used.
  injectManifest: {
    globPatterns: ["**/*.{html,css,js,wasm,svg,png,ogg}"],
    maximumFileSizeToCacheInBytes: 100e6,
    rollupFormat: "iife",
  },
  manifest: {
    name: "Sotto",
    short_name: "Sotto",
    description: "Dictate, transcribe and talk, all on your own device.",
    theme_color: "#f6f2ea",
    background_color: "#f6f2ea",
    icons: [
      { src: "icon.svg", sizes: "any", type: "image/svg+xml" },
      { src: "icon-192.png", sizes: "192x192", type: "image/png" },
      { src: "icon-512.png", sizes: "512x512", type: "image/png", purpose: "any maskable" },
    ],
  },
});

export default defineConfig({
  // Relative addresses, so the build works under any path.
  base: "./",
  // A missing file is a 404, not the page.
  appType: "mpa",
  server: { headers: ISOLATION },
  plugins: [hubPlugin, pendingPlugin, installable],
});
