// Every PR of a campaign, newest first, whether it was scored or not.

import { get } from "./api.js";
import { empty, fill, h, table } from "./dom.js";
import { chip, prLink, runKind, runStatus, when } from "./words.js";

/** @param {Pr} pr The first of its own runs that has no score, or else the last. */
function news(pr) {
  const own = pr.runs.filter((run) => run.origin === "submitted");
  const run = own.find(({ state }) => state !== "scored") ?? own[own.length - 1];
  return [`${runKind(run)}: `, ...runStatus(run)];
}

/** @implements {View} */
export class PrsView {
  /** @param {Campaign} campaign @param {number} before */
  constructor(campaign, before) {
    this.query = { campaign: campaign.name, before };
    this.list = h("div", { class: "card scroll" });
    this.older = h("p");
    this.element = h("div", {}, h("h1", {}, `PRs of ${campaign.name}`), this.list, this.older);
    this.running = false;
  }

  /** @param {Status} _status @param {boolean} changed */
  async refresh(_status, changed) {
    if (!changed && !this.running) return;
    /** @type {{prs: Pr[], more: boolean}} */
    const { prs, more } = await get("prs", this.query);
    this.running = prs.some(({ state }) => state === "running");
    /** @type {import("./dom.js").Column<Pr>[]} */
    const columns = [
      { name: "PR", style: "number", cell: (pr) => pr.pr },
      {
        name: "Recipe",
        style: "title",
        cell: (pr) => [prLink(pr.pr, pr.title), h("small", {}, pr.author)],
      },
      { name: "State", cell: (pr) => [chip(pr.state), pr.post_hoc && chip("post-hoc")] },
      { name: "Latest", cell: news },
      { name: "Submitted", style: "wide quiet", cell: (pr) => when(pr.created) },
    ];
    fill(
      this.list,
      prs.length
        ? table(columns, prs)
        : empty("No PR yet", "Submit a recipe with ", h("code", {}, "temper submit RECIPE")),
    );
    fill(
      this.older,
      more &&
        h(
          "a",
          {
            class: "strong",
            href: `#campaign=${this.query.campaign}&view=prs&before=${prs[prs.length - 1].pr}`,
          },
          "Older PRs →",
        ),
    );
  }
}
