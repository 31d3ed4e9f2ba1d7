// Decodes text in the encodings and line endings that editors and tools use.

// This matches a control sequence, a string such as a link or a title, any other escape, or a lone control character.
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*|[ -/]*[0-~])|[\0-\x08\x0b\x0e-\x1f\x7f]/g;

/**
 * Returns the encoding that a byte order mark names, or else UTF-8.
 *
 * @param {Uint8Array} bytes
 */
export function encodingOf(bytes) {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  return bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
}

/**
 * Decodes UTF-8, or what a byte order mark names, and turns CRLF into LF.
 *
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replaceAll("\r\n", "\n");
}

/**
 * Splits decoded text into lines. A final newline does not start another.
 *
 * @param {string} text
 */
export function lines(text) {
  const all = text.split("\n");
  if (all.at(-1) === "") all.pop();
  return all;
}

/**
 * Drops colour codes and other terminal escapes.
 *
 * @param {string} text
 */
export function plain(text) {
  return text.includes("\x1b") ? text.replace(ESCAPES, "") : text;
}

/**
 * Trims `text`, and cuts it to `maxChars`, adding `...` if it was longer.
 *
 * @param {string} text
 * @param {number} maxChars
 */
export function excerpt(text, maxChars) {
  const trimmed = text.trim();
  // A character is at most two code units.
  const kept = [...trimmed.slice(0, 2 * maxChars)].slice(0, maxChars).join("");
  return kept === trimmed ? trimmed : `${kept}...`;
}

/**
 * Returns a count with its noun, as in "1 file", "2 files", "3 matches".
 *
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  if (count === 1) return `1 ${noun}`;
  return `${count} ${noun}${noun.endsWith("ch") ? "es" : "s"}`;
}
