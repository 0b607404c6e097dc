// Records in words, as the command line has them.

import { h } from "./dom.js";

/** @type {Record<string, string>} */
const TONES = {
  scored: "good",
  open: "good",
  winner: "good",
  running: "busy",
  busy: "busy",
  failed: "bad",
  lost: "bad",
  blocked: "bad",
  quarantined: "bad",
  final: "accent",
  paused: "accent",
  draining: "accent",
  ties: "accent",
  "own code": "accent",
  "winner, selected": "good",
  negative: "bad",
};

/** @param {string} word */
export const chip = (word) => h("span", { class: `chip ${TONES[word] ?? ""}` }, word);

/** @param {number | null | undefined} value */
export const metric = (value) =>
  value == null ? "–" : value.toFixed(Math.abs(value) < 1000 ? 3 : 0);

/** @param {number | null} share */
export function chance(share) {
  if (share === null) return "–";
  if (share < 0.005) return "<1%";
  return share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} bytes */
export const gigabytes = (bytes) => `${Math.round(bytes / 1e9)} GB`;

/** @param {string} time */
export const when = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} pr @param {string} [text] */
export const prLink = (pr, text = `PR ${pr}`) => h("a", { href: `#view=pr&pr=${pr}` }, text);

/** @param {Run} run */
export const runOwner = (run) => (run.pr === null ? "base model" : prLink(run.pr));

/** @param {Run} run */
export function runKind(run) {
  const split = run.split === "heldout" ? "held-out" : run.split;
  return run.replicate === 0 ? split : `${split} ${run.replicate + 1}`;
}

/**
 * Its progress, or why it waits or failed.
 * @param {Run} run
 */
export function runStatus({ state, score, reason, waiting_for, wait_seconds, progress }) {
  if (reason) return [reason];
  if (waiting_for)
    return [
      `waiting for ${waiting_for}`,
      wait_seconds !== null && `, about ${duration(wait_seconds)}`,
    ];
  if (state === "scored")
    return [score === null ? "sealed until the final ends" : `scored ${metric(score)}`];
  if (!progress) return [state];
  const { stage, done, total, loss } = progress;
  if (total === 0) return [stage];
  const bar = h("progress", { value: `${done}`, max: `${total}`, "aria-label": stage });
  return [bar, `${stage} ${done}/${total}`, loss !== null && `, loss ${loss.toFixed(3)}`];
}
