// The board's columns.

import { h } from "./dom.js";
import { leads } from "./plots.js";
import { chance, chip, metric, prLink, rankOf, reach } from "./words.js";

/** @typedef {import("./dom.js").Column<Row>} RowColumn */

/**
 * Draws intervals on one scale, so that overlaps show at a glance.
 * @param {{low: number | null, high: number | null}[]} all
 */
export function ranges(all) {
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

/** @param {Row[]} shown @param {Campaign} campaign @returns {RowColumn[]} */
function fitColumns(shown, { task_spec: task, group_by }) {
  const range = ranges(shown);
  return [
    {
      name: "Estimate",
      style: "number strong",
      sort: (row) => row.estimate,
      help: `The likeliest true score, allowing for ${task.data ? "the luck of the training seeds" : "easy topologies and for luck"}`,
      cell: (row) => [metric(row.estimate), row.high !== null && h("small", {}, reach(row))],
    },
    {
      name: "95% interval",
      style: "wide",
      cell: (row) => row.low !== null && range(row.low, row.high ?? 0, leads(row)),
    },
    {
      name: "Best",
      style: group_by ? "number wide" : "number",
      help: "Its chance of being the best, before any final",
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
    {
      name: "Rank",
      style: "number",
      sort: (row) => row.rank,
      cell: (row) => rankOf(row.rank, row),
    },
    {
      name: "Recipe",
      style: "title",
      sort: (row) => row.title.toLowerCase(),
      cell: (row) => [
        prLink(row.pr, row.title),
        " ",
        row.final ? chip(row.final) : row.tied && chip("ties"),
        row.post_hoc && chip("post-hoc"),
        row.below_floor && chip("below the floor"),
        row.own_code && chip("own code"),
        h("small", {}, [`PR ${row.pr}`, row.author, ...row.notes].join(" · ")),
      ],
    },
    ...(fitted ? fitColumns(shown, campaign) : []),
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
  if (grouping) {
    // The coordinator sends the groups in order, with 2 before 16.
    const groups = [...new Set(board.rows.map((row) => row.group))];
    const order = new Map(groups.map((group, i) => [group, i]));
    columns.unshift({
      name: grouping,
      style: "group",
      sort: (row) => order.get(row.group),
      cell: (row) => row.group,
    });
  }
  return columns;
}
