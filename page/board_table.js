// The board's columns, and the final's.

import { h, table } from "./dom.js";
import { chance, chip, metric, prLink } from "./words.js";

/** @typedef {import("./dom.js").Column<Row>} RowColumn */

/**
 * Draws intervals on one scale, so that overlaps show at a glance.
 * @param {{low: number | null, high: number | null}[]} all
 */
function ranges(all) {
  const least = all.reduce((x, { low }) => Math.min(x, low ?? x), Infinity);
  const most = all.reduce((x, { high }) => Math.max(x, high ?? x), -Infinity);
  const share = (/** @type {number} */ length) => `${(100 * length) / (most - least || 1)}%`;
  return (/** @type {number} */ low, /** @type {number} */ high, /** @type {boolean} */ leads) => {
    const bar = h("span");
    const dot = h("b");
    Object.assign(bar.style, { left: share(low - least), width: share(high - low) });
    dot.style.left = share((low + high) / 2 - least);
    const text = `${metric(low)} to ${metric(high)}`;
    return h(
      "div",
      { class: leads ? "range tied" : "range", role: "img", title: text, "aria-label": text },
      bar,
      dot,
    );
  };
}

/** @param {Row[]} shown @returns {RowColumn[]} */
function fitColumns(shown) {
  const range = ranges(shown);
  return [
    {
      name: "Estimate",
      style: "number strong",
      sort: (row) => row.estimate,
      help: "The likeliest true score, allowing for easy topologies and for luck",
      cell: (row) => [
        metric(row.estimate),
        row.high !== null && h("small", {}, `±${metric(row.high - row.estimate)}`),
      ],
    },
    {
      name: "95% interval",
      style: "wide",
      cell: (row) =>
        row.low !== null && range(row.low, row.high ?? 0, row.rank === 1 || row.tied === true),
    },
    {
      name: "Best",
      style: "number",
      help: "Its chance of being the best",
      sort: (row) => row.chance_best,
      cell: (row) => chance(row.chance_best),
    },
  ];
}

/** @param {Campaign} campaign @param {Board} board @param {Row[]} shown @returns {RowColumn[]} */
export function boardColumns(campaign, board, shown) {
  const fitted = board.rows.some((row) => row.low !== null);
  const { group_by: grouping, task_spec: task } = campaign;
  /** @type {RowColumn[]} */
  const columns = [
    { name: "Rank", style: "number", sort: (row) => row.rank, cell: (row) => row.rank },
    {
      name: "Recipe",
      style: "title",
      sort: (row) => row.title.toLowerCase(),
      cell: (row) => [
        prLink(row.pr, row.title),
        " ",
        row.tied && chip("ties"),
        row.own_code && chip("own code"),
        h("small", {}, [`PR ${row.pr}`, row.author, ...row.notes].join(" · ")),
      ],
    },
    ...(fitted ? fitColumns(shown) : []),
    {
      name: "Score",
      style: fitted ? "number wide" : "number strong",
      help: "The mean of its runs",
      sort: (row) => row.score,
      cell: (row) => metric(row.score),
    },
    { name: "Runs", style: "number", sort: (row) => row.runs, cell: (row) => row.runs },
  ];
  for (const name of task.board_metrics) {
    columns.push({
      name,
      style: "number wide",
      sort: (row) => row.metrics[name],
      cell: (row) => metric(row.metrics[name]),
    });
  }
  if (grouping)
    columns.unshift({ name: grouping, sort: (row) => row.group, cell: (row) => row.group });
  return columns;
}

/** @param {Board["verdicts"][number]} verdict */
export function finalTable({ group, finalists }) {
  const range = ranges(finalists);

  return table(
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
    finalists,
  );
}
