// The paired difference of two PRs, as `temper compare` words it.

import { h } from "./dom.js";
import { sentence, signed } from "./words.js";

/** @param {Comparison} comparison @param {string} a @param {string} b */
function verdictText({ verdict, detectable, margin }, a, b) {
  if (verdict === "equivalent") return `${b} and ${a} are equivalent, to within ${margin}.`;
  if (verdict !== "cannot tell") return `${b} is ${verdict} than ${a}.`;
  return detectable === 0
    ? `Cannot tell ${b} from ${a}. The differences are all alike, which gives no measure of the noise.`
    : `Cannot tell ${b} from ${a}. These data could have shown a difference of about ${Number(detectable.toPrecision(2))}.`;
}

/**
 * The interval, on a line with 0 in the middle.
 * @param {Comparison} comparison @param {string[]} sides Who is ahead on the left, and on the right.
 */
function interval({ difference, low, high, verdict }, [left, right]) {
  const reach = 1.15 * Math.max(Math.abs(low), Math.abs(high)) || 1;
  const share = (/** @type {number} */ length) => `${(50 * length) / reach}%`;
  const [bar, dot] = [h("span"), h("b")];
  Object.assign(bar.style, { left: share(reach + low), width: share(high - low) });
  dot.style.left = share(reach + difference);
  const tone = { better: "good", worse: "bad" }[verdict] ?? "";
  return h(
    "div",
    { class: "about-zero", "aria-hidden": "true" },
    h("div", { class: `range ${tone}` }, bar, dot),
    h("small", {}, `← ${left} is better`),
    h("small", {}, "0"),
    h("small", {}, `${right} is better →`),
  );
}

/** @param {Compared} compared @param {number} first @param {number} second @param {boolean} lowerIsBetter */
export function difference({ comparison, reason }, first, second, lowerIsBetter) {
  if (!comparison) {
    return [h("p", { class: "quiet" }, `They cannot be compared. ${sentence(reason ?? "")}`)];
  }
  const [a, b] = [`PR ${first}`, `PR ${second}`];
  const { low, high, pairs, unit, mcnemar_p, campaigns_differ } = comparison;
  const words = h(
    "div",
    {},
    h("p", { class: "strong" }, verdictText(comparison, a, b)),
    h(
      "p",
      {},
      `${b} minus ${a}: ${signed(comparison.difference)} (95% interval ${signed(low)} to ${signed(high)}), over ${pairs} paired ${unit}.`,
      mcnemar_p !== null && ` Exact McNemar p: ${Number(mcnemar_p.toPrecision(3))}.`,
    ),
    campaigns_differ.length > 0 &&
      h(
        "p",
        {},
        `Their campaigns differ in ${campaigns_differ.join(", ")}, which is part of this difference.`,
      ),
    h(
      "small",
      {},
      unit === "items"
        ? "The interval covers only the choice of questions, not the training noise: a second training run could differ by more."
        : "The interval covers the training noise too.",
    ),
  );
  return [
    h("div", { class: "columns" }, words, interval(comparison, lowerIsBetter ? [b, a] : [a, b])),
  ];
}
