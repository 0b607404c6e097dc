// How the sealed final ended.

import { ranges } from "./board_table.js";
import { h, table } from "./dom.js";
import { chip, metric, prLink } from "./words.js";

/**
 * Its result as a chip, if the PR was a finalist.
 * @param {Verdict[]} verdicts @param {number} pr
 */
export function resultChip(verdicts, pr) {
  const finalist = verdicts.flatMap(({ finalists }) => finalists).find((f) => f.pr === pr);
  return finalist && chip(finalist.result);
}

/** @param {Verdict} verdict @param {boolean} lowerIsBetter */
export function finalTable({ group, finalists }, lowerIsBetter) {
  const range = ranges(finalists);
  const results = table(
    [
      {
        name: group ? `Finalist (${group})` : "Finalist",
        style: "title",
        cell: (f) => prLink(f.pr, f.title),
      },
      {
        name: "Sealed mean",
        style: "number",
        cell: (f) => `${metric(f.mean)} ±${metric(f.high - f.mean)}`,
      },
      { name: "95% interval", style: "wide", cell: (f) => range(f.low, f.high, !f.beaten) },
      { name: "Result", cell: (f) => [chip(f.result), f.own_code && chip("own code")] },
    ],
    finalists.toSorted((a, b) => (lowerIsBetter ? a.mean - b.mean : b.mean - a.mean)),
  );
  return h("div", { class: "scroll final" }, results);
}

/**
 * What a finalist's page opens with.
 * @param {PrDetail} pr @param {boolean} lowerIsBetter
 */
export function verdictOn({ pr, verdicts }, lowerIsBetter) {
  const verdict = verdicts.find(({ finalists }) => finalists.some((f) => f.pr === pr));
  if (!verdict) return null;
  const beaten = verdict.finalists.some((f) => f.pr === pr && f.beaten);
  const fate = beaten ? "was beaten in" : verdict.winner === pr ? "won" : "tied in";
  return h(
    "div",
    { class: "card lead" },
    h("p", {}, h("b", {}, `This PR ${fate} the final. `), verdict.conclusion),
    finalTable(verdict, lowerIsBetter),
  );
}
