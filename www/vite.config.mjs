import { defineConfig } from "vite";
import { hubPlugin } from "../scripts/lib/hub.mjs";

export default defineConfig({
  // Relative addresses, so the build works under any path.
  base: "./",
  // A missing file is a 404, not the page.
  appType: "mpa",
  plugins: [hubPlugin],
});
