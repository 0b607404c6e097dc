// Reading from the coordinator, with a token if it asks for one.

/** The coordinator answered, and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export function setToken(token) {
  localStorage.setItem(
    "temper-token",
    token
      .trim()
      .replace(/^TEMPER_TOKEN=/, "")
      .replace(/[^!-~]/g, ""),
  );
}

export function hasToken() {
  return Boolean(localStorage.getItem("temper-token"));
}

/**
 * @param {string} route
 * @param {Record<string, string | number>} query
 * @returns {Promise<any>}
 */
export async function get(route, query = {}) {
  const search = new URLSearchParams(
    Object.entries(query).map(([key, value]) => [key, `${value}`]),
  );
  const reply = await fetch(`api/${route}?${search}`, {
    headers: hasToken() ? { Authorization: `Bearer ${localStorage.getItem("temper-token")}` } : {},
    signal: AbortSignal.timeout(route === "status" ? 5000 : 30000),
  });
  const body = await reply.json();
  if (!reply.ok) throw new Refusal(reply.status, body.error);
  return body;
}
