// Runs in Node, as the Rolldown configuration of `jco componentize --bundle`.

import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { join, relative, sep } from "node:path";

/** @typedef {Record<string, [column: number, location: string][]>} Locations */
/** @typedef {{ code: string, fileName: string, map: import("node:module").SourceMapPayload }} Chunk */
/** @typedef {{ name?: string, transform?: (...args: unknown[]) => unknown }} Plugin */

const PROJECT = join(import.meta.dirname, "..");
const ABOUT = "goalpost:about";

/** Only these three fields of package.json go into the plugin. */
function about() {
  const { name, version, description } = JSON.parse(readFileSync(join(PROJECT, "package.json"), "utf8"));
  for (const [key, value] of Object.entries({ name, version, description })) {
    if (typeof value !== "string") throw new Error(`package.json needs a "${key}"`);
  }
  return { name: name.replace(/^(@[^/]+\/)?(goalpost-)?/, ""), version, description };
}

/**
 * The engine knows only the bundle and reads no source maps, so the author's part of the map goes in as a table.
 *
 * @param {Chunk} chunk
 */
function locationsIn({ code, map }) {
  const sourceMap = new SourceMap(map);
  /** @type {Locations} */
  const locations = {};
  for (const [line, content] of code.split(/\r\n|[\n\r\u2028\u2029]/).entries()) {
    for (const { index } of content.matchAll(/[\w$]+|\S/g)) {
      const entry = sourceMap.findEntry(line, index);
      if (!("originalSource" in entry) || entry.generatedLine !== line || entry.generatedColumn !== index) continue;
      if (!entry.originalSource) continue;
      const location = `${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
      (locations[line + 1] ??= []).push([index + 1, location]);
    }
  }
  return locations;
}

/**
 * Returns a source's path in the project, or "" when the author did not write it.
 *
 * @param {string} source Relative to the map.
 * @param {string} mapPath
 */
function authorsPath(source, mapPath) {
  const parts = relative(PROJECT, join(mapPath, "..", source)).split(sep);
  return parts.some((part) => [".goalpost", "node_modules"].includes(part) || part.includes(":"))
    ? ""
    : parts.join("/");
}

/**
 * jco rewrites a regex that has `\p{...}` and gives no source map, which would cost the whole file its locations.
 * The rewrite moves no line, and `map: null` says to keep the locations as they are.
 *
 * @param {{ plugins: Plugin[] }} config
 */
function keepLocationsThroughJco({ plugins }) {
  for (const plugin of plugins.flat(Infinity)) {
    const transform = plugin?.transform;
    if (!plugin?.name?.startsWith("jco-") || typeof transform !== "function") continue;
    plugin.transform = function (...args) {
      const code = transform.apply(this, args);
      return typeof code === "string" ? { code, map: null } : code;
    };
  }
}

export default {
  external: [/^goalpost:check\//],
  resolve: { alias: { "goalpost:project": PROJECT } },
  // jco's default would rewrite `?.` and private fields, which slows the plugin and garbles error messages.
  transform: { target: "es2022" },
  // Without this, the bundler only warns, and the engine later fails on a path in a temporary folder.
  onLog(
    /** @type {string} */ level,
    /** @type {{ code?: string }} */ log,
    /** @type {(level: string, log: object) => void} */ handle,
  ) {
    handle(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log);
  },
  output: { sourcemap: "hidden", sourcemapPathTransform: authorsPath, minify: false },
  plugins: [
    {
      name: "goalpost",
      options: keepLocationsThroughJco,
      resolveId: (/** @type {string} */ id) => (id === ABOUT ? `\0${ABOUT}` : null),
      load: (/** @type {string} */ id) => (id === `\0${ABOUT}` ? `export default ${JSON.stringify(about())};` : null),
      generateBundle(/** @type {unknown} */ _output, /** @type {Record<string, Chunk>} */ bundle) {
        const chunk = bundle["entry.js"];
        const table = JSON.stringify(JSON.stringify(locationsIn(chunk)));
        chunk.code = chunk.code.replace('"GOALPOST_LOCATIONS"', () => table);
        // jco refuses a bundle that has any other file.
        delete bundle["entry.js.map"];
      },
    },
  ],
};
