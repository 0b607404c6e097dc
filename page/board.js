// The leaderboard of one split, with its plots.

import { get } from "./api.js";
import { boardColumns, finalTable } from "./board_table.js";
import { empty, fill, h, table } from "./dom.js";
import { boardPlots, Plots } from "./plots.js";
import { chip, count, metric, when } from "./words.js";

const ROWS_AT_A_TIME = 100;

/** @param {Row[]} rows @param {string} text Words that must all appear. "#12" is PR 12. */
function matching(rows, text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  return rows.filter((row) => {
    const own = [row.pr, row.title, row.author, row.group, ...row.notes].join(" ").toLowerCase();
    return words.every((word) => word === `#${row.pr}` || own.includes(word));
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
    this.order = { name: campaign.group_by ?? "Rank", descending: false };
    this.limit = ROWS_AT_A_TIME;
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

    this.search.addEventListener("input", () => this.render());
    this.rows.addEventListener("click", ({ target }) => {
      if (target instanceof HTMLButtonElement) this.press(target.dataset.key ?? "");
    });
  }

  /** @param {Status} status @param {boolean} changed */
  async refresh(status, changed) {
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

  /** @param {string} key A column's name, or "+" for more rows. */
  press(key) {
    if (key === "+") {
      this.limit += ROWS_AT_A_TIME;
    } else {
      const ascends = ["Rank", "Recipe", this.campaign.group_by].includes(key);
      this.order = {
        name: key,
        descending: key === this.order.name ? !this.order.descending : !ascends,
      };
    }
    this.render();
  }

  render() {
    const { board, campaign, order } = this;
    if (!board || this.closed) return;
    this.renderSummary(board);
    const found = matching(board.rows, this.search.value);
    const key = boardColumns(campaign, board, []).find(({ name }) => name === order.name)?.sort;
    const shown = (key ? sorted(found, key, order.descending) : found).slice(0, this.limit);
    const pending = board.pending > 0 ? `, ${board.pending} to come` : "";
    const part = found.length < board.total ? `${found.length.toLocaleString()} of ` : "";
    fill(this.tally, `${part}${count(board.total, "PR")}${pending}`);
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
    if (board.rows.length) return empty("No PR matches", "Clear the filter to see them all.");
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
    return empty("No score yet", "Submit a recipe with ", h("code", {}, "temper submit RECIPE"));
  }

  /** @param {Board} board */
  renderSummary({ base, conclusions, verdicts, lower_is_better }) {
    const { name, phase, task, model, deadline } = this.campaign;
    const facts = [
      task,
      model,
      `${lower_is_better ? "lower" : "higher"} is better`,
      base?.score != null && `the base model scores ${metric(base.score)}`,
      deadline && `deadline ${when(deadline)}`,
    ];
    const lines =
      this.split === "public"
        ? [
            "These are public scores, from the one problem that every author can see. They do not decide the ranking.",
          ]
        : [...conclusions];
    if (base?.reason) lines.push(`The base model could not be measured: ${base.reason}`);
    const finals =
      this.split === "public"
        ? []
        : verdicts.map((verdict) => h("div", { class: "scroll" }, finalTable(verdict)));
    fill(
      this.summary,
      h("h1", {}, name, " ", chip(phase)),
      h("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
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
