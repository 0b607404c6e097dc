// The leaderboard of one split, with its plots.

import { address, amend } from "./address.js";
import { get } from "./api.js";
import { boardColumns } from "./board_table.js";
import { empty, fill, h, table } from "./dom.js";
import { finalTable } from "./final.js";
import { boardPlots, Plots } from "./plots.js";
import { chip, count, metric, prLink, when } from "./words.js";

const ROWS_AT_A_TIME = 100;

// "PR 12", "pr12", "PR #12" or "#12".
const PR_NUMBER = /(?:\bpr\s*#?|#)(\d+)\b/gi;

/** @param {string} text */
const numbersIn = (text) => [...text.matchAll(PR_NUMBER)].map((match) => Number(match[1]));

/** @param {Row[]} rows @param {string} text PRs to choose from, and words that must all appear. */
function matching(rows, text) {
  const numbers = numbersIn(text);
  const named = numbers.length ? rows.filter((row) => numbers.includes(row.pr)) : rows;
  const words = text
    .replace(PR_NUMBER, " ")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (words.length === 0) return named;
  return named.filter((row) => {
    const own = [`PR #${row.pr}`, row.title, row.author, row.group, row.final, ...row.notes]
      .join(" ")
      .toLowerCase();
    return words.every((word) => own.includes(word));
  });
}

/**
 * Rows without the value go last either way.
 * @param {Row[]} rows @param {(row: Row) => any} key @param {boolean} descending
 */
function sorted(rows, key, descending) {
  return rows.toSorted((a, b) => {
    const [x, y] = [key(a), key(b)];
    if (x == null || y == null) return Number(x == null) - Number(y == null);
    return (Number(x > y) - Number(x < y)) * (descending ? -1 : 1);
  });
}

/** @implements {View} */
export class BoardView {
  /** @param {Campaign} campaign @param {string} split */
  constructor(campaign, split) {
    this.campaign = campaign;
    this.split = split;
    /** @type {Board | null} */
    this.board = null;
    this.rendered = "";
    this.closed = false;

    this.summary = h("div");
    this.search = h("input", {
      type: "search",
      placeholder: "Filter PRs",
      "aria-label": "Filter",
    });
    this.tally = h("span", { class: "quiet", role: "status" });
    this.rows = h("div", { id: "board", class: "card scroll tall" });
    const figures = h("div", { class: "plots" });
    this.plots = new Plots(figures, (pr) => location.assign(`#view=pr&pr=${pr}`));
    const tab = (/** @type {string} */ name, /** @type {string} */ label) =>
      h(
        "a",
        {
          href: `#campaign=${campaign.name}&split=${name}`,
          "aria-current": name === split ? "true" : null,
        },
        label,
      );
    const splits = h(
      "nav",
      { "aria-label": "Split" },
      tab("heldout", "Held-out"),
      tab("public", "Public"),
    );
    this.element = h(
      "div",
      {},
      this.summary,
      h("div", { class: "tools" }, splits, this.search, this.tally),
      this.rows,
      figures,
    );

    this.search.value = this.choices().filter;
    this.search.addEventListener("input", () => this.choose({ filter: this.search.value }));
    this.rows.addEventListener("click", ({ target }) => {
      if (target instanceof HTMLButtonElement) this.press(target.dataset.key ?? "");
    });
  }

  /** @param {Status} status @param {boolean} changed */
  async refresh(status, changed) {
    if (location.hash !== this.rendered) this.render();
    if (!changed) return;
    this.campaign =
      status.campaigns.find(({ name }) => name === this.campaign.name) ?? this.campaign;
    const query = { campaign: this.campaign.name, split: this.split };
    // The top comes first, so that a long board shows at once.
    if (!this.board) {
      this.board = await get("board", { ...query, limit: ROWS_AT_A_TIME });
      this.render();
      if (this.board?.total === this.board?.rows.length) return;
    }
    this.board = await get("board", query);
    this.render();
  }

  choices() {
    const chosen = address();
    return {
      filter: chosen.get("filter") ?? "",
      order: {
        name: chosen.get("sort") ?? this.campaign.group_by ?? "Rank",
        descending: chosen.get("order") === "desc",
      },
      limit: Math.max(Number(chosen.get("rows")) || 0, ROWS_AT_A_TIME),
    };
  }

  /** @param {Record<string, string>} values */
  choose(values) {
    amend({ campaign: this.campaign.name, ...values });
    this.render();
  }

  /** @param {string} key A column's name, or "+" for more rows. */
  press(key) {
    const { order, limit } = this.choices();
    if (key === "+") return this.choose({ rows: `${limit + ROWS_AT_A_TIME}` });
    const ascends = ["Rank", "Recipe", this.campaign.group_by].includes(key);
    const descending = key === order.name ? !order.descending : !ascends;
    this.choose({ sort: key, order: descending ? "desc" : "" });
  }

  render() {
    const { board, campaign } = this;
    if (!board || this.closed) return;
    const { filter, order, limit } = this.choices();
    this.rendered = location.hash;
    if (this.search.value !== filter) this.search.value = filter;
    this.renderSummary(board);
    const found = matching(board.rows, filter);
    const key = boardColumns(campaign, board, []).find(({ name }) => name === order.name)?.sort;
    const shown = (key ? sorted(found, key, order.descending) : found).slice(0, limit);
    const pending = board.pending > 0 ? `, ${board.pending} to come` : "";
    const part = found.length < board.total ? `${found.length.toLocaleString()} of ` : "";
    const failures = `#campaign=${campaign.name}&view=prs&state=failed`;
    fill(
      this.tally,
      `${part}${count(board.total, "PR")}${pending}`,
      board.failed > 0 && [
        " · ",
        h("a", { href: failures, class: "failures" }, `${board.failed.toLocaleString()} failed`),
      ],
    );
    const more = h(
      "p",
      { class: "empty" },
      h("button", { type: "button", "data-key": "+" }, "Show more"),
    );
    fill(
      this.rows,
      shown.length
        ? table(boardColumns(campaign, board, shown), shown, order)
        : this.nothing(board),
      found.length > shown.length && more,
    );
    // Thousands of points must not hold up the table, or typing.
    clearTimeout(this.plotting);
    this.plotting = setTimeout(
      () => this.plots.draw(boardPlots(campaign, board, found)),
      found.length > 500 ? 300 : 0,
    );
  }

  /** @param {Board} board */
  nothing(board) {
    if (board.rows.length) {
      const [pr] = numbersIn(this.search.value);
      return pr
        ? empty("No PR matches", "Only PRs with a score are here. ", prLink(pr, `Open PR ${pr}`))
        : empty("No PR matches", "Clear the filter to see them all.");
    }
    if (board.pending) {
      return empty(
        "No score yet",
        `${count(board.pending, "PR")} on the way. `,
        h(
          "a",
          { href: `#campaign=${this.campaign.name}&view=fleet`, class: "strong" },
          "See the queue",
        ),
      );
    }
    if (this.campaign.ended) return empty("No PR has a score");
    return empty("No score yet", "Submit a recipe with ", h("code", {}, "temper submit RECIPE"));
  }

  /** @param {Board} board */
  renderSummary({ base, base_estimate, conclusions, verdicts, lower_is_better }) {
    const { name, phase, task, model, deadline, goal, task_spec } = this.campaign;
    const facts = [
      task,
      model,
      `${lower_is_better ? "lower" : "higher"} is better`,
      base?.score != null &&
        `the base model scores ${metric(base.score)}${base_estimate === null ? "" : ` (estimate ${metric(base_estimate)})`}`,
      deadline && `deadline ${when(deadline)}`,
    ];
    const lines =
      this.split === "public"
        ? [
            `These are public scores, from the ${task_spec.data ?? "one problem"} that every author can see. The held-out board is the one that counts.`,
          ]
        : [...conclusions];
    if (base?.reason) lines.push(`The base model could not be measured: ${base.reason}`);
    const finals =
      this.split === "public"
        ? []
        : verdicts.map((verdict) => finalTable(verdict, lower_is_better));
    fill(
      this.summary,
      h("h1", {}, name, " ", chip(phase)),
      h("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
      goal && h("p", { class: "prose" }, h("b", {}, "Goal. "), goal),
      lines.length > 0 &&
        h(
          "div",
          { class: "card lead" },
          lines.map((line) => h("p", {}, line)),
          finals,
        ),
    );
  }

  close() {
    this.closed = true;
    clearTimeout(this.plotting);
    this.plots.draw([]);
  }
}
