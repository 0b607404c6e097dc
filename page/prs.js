// Every PR of a campaign, newest first, whether it was scored or not.

import { get } from "./api.js";
import { empty, fill, h, table } from "./dom.js";
import { resultChip } from "./final.js";
import { chip, count, metric, prLink, runKind, runStatus, stateChip, when } from "./words.js";

/** @param {ListedPr} pr The first of its own runs that has no score, or else the board's figure. */
function news({ runs, row }) {
  const own = runs.filter((run) => run.origin === "submitted");
  const run = own.find(({ state, blew_up }) => state !== "scored" || blew_up);
  if (!run && row) {
    const name = row.low === null ? "score" : "estimate";
    return `held-out ${name} ${metric(row.estimate)}, from ${count(row.runs, "run")}`;
  }
  const latest = run ?? own[own.length - 1];
  return [`${runKind(latest)}: `, ...runStatus(latest)];
}

/** @implements {View} */
export class PrsView {
  /** @param {Campaign} campaign @param {number} before @param {string} state "failed", or "". */
  constructor(campaign, before, state) {
    this.query = { campaign: campaign.name, before, state };
    this.title = state ? "Failed PRs" : "PRs";
    this.list = h("div", { class: "card scroll" });
    this.older = h("p");
    this.element = h(
      "div",
      {},
      h("h1", {}, `${this.title} of ${campaign.name}`),
      this.list,
      this.older,
    );
    this.running = false;
  }

  /** @param {Status} _status @param {boolean} changed */
  async refresh(_status, changed) {
    if (!changed && !this.running) return;
    /** @type {{prs: ListedPr[], more: boolean, verdicts: Verdict[]}} */
    const { prs, more, verdicts } = await get("prs", this.query);
    this.running = prs.some(({ state }) => state === "running");
    /** @type {import("./dom.js").Column<ListedPr>[]} */
    const columns = [
      { name: "PR", style: "number", cell: (pr) => pr.pr },
      {
        name: "Recipe",
        style: "title",
        cell: (pr) => [prLink(pr.pr, pr.title), h("small", {}, pr.author)],
      },
      {
        name: "State",
        cell: (pr) => [
          resultChip(verdicts, pr.pr) ?? stateChip(pr.state, pr.runs),
          pr.post_hoc && chip("post-hoc"),
        ],
      },
      { name: "Latest", style: "text", cell: news },
      { name: "Submitted", style: "wide quiet", cell: (pr) => when(pr.created) },
    ];
    fill(
      this.list,
      prs.length
        ? table(columns, prs)
        : this.query.state
          ? empty("No PR has failed")
          : empty("No PR yet", "Submit a recipe with ", h("code", {}, "temper submit RECIPE")),
    );
    fill(
      this.older,
      more &&
        h(
          "a",
          {
            class: "strong",
            href: `#campaign=${this.query.campaign}&view=prs&state=${this.query.state}&before=${prs[prs.length - 1].pr}`,
          },
          "Older PRs →",
        ),
    );
  }
}
