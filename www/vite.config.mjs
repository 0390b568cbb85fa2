import { defineConfig } from "vite";
import { hubPlugin } from "../scripts/lib/hub.mjs";

// Threads need a cross-origin isolated page.
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

export default defineConfig({
  // Relative addresses, so the build works under any path.
  base: "./",
  // A missing file is a 404, not the page.
  appType: "mpa",
  server: { headers },
  plugins: [hubPlugin],
});
