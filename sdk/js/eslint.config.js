import { createRequire } from "node:module";

// The lint tools are installed outside the repository, and only `require` looks in NODE_PATH.
const js = createRequire(import.meta.url)("@eslint/js");

export default [
  { ignores: ["**/.goalpost/", "**/cases/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { console: "readonly", TextDecoder: "readonly", TextEncoder: "readonly" } },
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  // The type checker knows the browser's globals.
  { files: ["host/web/assets/*.js"], rules: { "no-undef": "off" } },
];
