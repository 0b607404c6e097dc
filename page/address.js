// What the reader chose lives after the address's "#", so that Back and links keep it.

export const address = () => new URLSearchParams(location.hash.slice(1));

/**
 * Changes the address without adding to the history. An empty value is left out.
 * @param {Record<string, string>} values
 */
export function amend(values) {
  const amended = address();
  for (const [key, value] of Object.entries(values)) {
    if (value) amended.set(key, value);
    else amended.delete(key);
  }
  history.replaceState(null, "", `#${amended}`);
}
