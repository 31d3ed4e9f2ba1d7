// Suggests the known key that a misspelt one was meant to be.

/** The Jaro similarity from which one key is taken for a misspelling of another. */
const LIKELY_TYPO = 0.7;

/**
 * @param {string} word
 * @param {string[]} known
 * @returns {string | undefined}
 */
export function closest(word, known) {
  const likely = known.filter((key) => jaro(word, key) > LIKELY_TYPO);
  return likely.sort((a, b) => jaro(word, a) - jaro(word, b)).at(-1);
}

/**
 * @param {string} a
 * @param {string} b
 */
function jaro(a, b) {
  const maxDistance = Math.max(0, Math.floor(Math.max(a.length, b.length) / 2) - 1);
  const letters = b.split("");
  const taken = letters.map(() => false);
  const sharedInA = a.split("").filter((letter, i) => {
    const match = letters.findIndex((other, j) => other === letter && !taken[j] && Math.abs(i - j) <= maxDistance);
    if (match >= 0) taken[match] = true;
    return match >= 0;
  });
  const shared = sharedInA.length;
  if (shared === 0) return 0;
  const outOfOrder = letters.filter((_, j) => taken[j]).filter((letter, i) => letter !== sharedInA[i]).length;
  return (shared / a.length + shared / b.length + (shared - Math.floor(outOfOrder / 2)) / shared) / 3;
}
