// Plots of public runs' curves, as /api/curves gives them.

/** As many as the coordinator thins a curve to. */
const MOST_POINTS = 200;

/** @param {Curve} curve */
export const isLive = ({ state }) => state === "queued" || state === "running";

/** The style sheet's colour for the i-th of several PRs. @param {number} i */
export const seriesColour = (i) => `series-${i + 1}`;

/** A plot of one line has no legend. @param {Curve[]} drawn */
const whose = (drawn) =>
  drawn.length > 1 ? "Of the public runs" : `Of the public run of PR ${drawn[0].pr}`;

/**
 * @param {Curve[]} curves @param {(pr: number) => string} colourOf @param {boolean} log
 * @returns {Plot[]} None if no run has a loss.
 */
export function lossPlot(curves, colourOf, log) {
  const drawn = curves.filter(({ steps }) => steps.length > 0);
  if (drawn.length === 0) return [];
  const longest = Math.max(...drawn.map(({ total, steps }) => Math.max(total, ...steps)));
  const each = Math.ceil(longest / MOST_POINTS);
  const notes = [
    `${whose(drawn)}.`,
    each > 1 && `Each point is the mean of up to ${each} steps.`,
    log &&
      drawn.some(({ losses }) => losses.some((y) => y <= 0)) &&
      "Losses of 0 or less are left out.",
    drawn.some(isLive) && "It grows as training goes on.",
  ];
  /** @type {Series[]} */
  const series = drawn.map(({ pr, steps, losses }) => ({
    label: `PR ${pr}`,
    kind: "line",
    colour: colourOf(pr),
    points: steps.map((x, i) => ({ x, y: losses[i] })).filter(({ y }) => !log || y > 0),
  }));
  const note = notes.filter(Boolean).join(" ");
  return [{ title: "Training loss", note, x: "step", y: "loss", log, until: longest, series }];
}

/**
 * @param {Curve[]} curves @param {(pr: number) => string} colourOf @param {string} name The metric's.
 * @returns {Plot[]} None unless a recipe has `eval_at`.
 */
export function scorePlot(curves, colourOf, name) {
  /** @type {Series[]} */
  const series = curves.map(({ pr, curve }) => ({
    label: `PR ${pr}`,
    kind: "line",
    colour: colourOf(pr),
    points: curve.flatMap(({ step, score, metrics }) => {
      const y = name === "score" ? score : metrics[name];
      return y == null ? [] : [{ x: step, y }];
    }),
  }));
  if (!curves.some(({ curve }) => curve.length > 1)) return [];
  const note = `${whose(curves.filter(({ curve }) => curve.length > 0))}, at the steps in eval_at.`;
  return [{ title: `${name} along the way`, note, x: "step", y: name, series }];
}
