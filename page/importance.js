// Which settings matter, as `temper analyze` says.

import { get, Refusal } from "./api.js";
import { ranges } from "./board_table.js";
import { card, fill, h, table } from "./dom.js";
import { valueText } from "./fields.js";
import { breakable, chip, count, metric, sentence, signed } from "./words.js";

const MOST_CURVES = 6;
/** How long to wait before asking again for an answer that is behind the campaign. */
const REST_MS = 3000;

/** @param {number} share */
function shareBar(share) {
  const bar = h("span");
  bar.style.width = `${100 * share}%`;
  return h("div", { class: "share" }, h("div", {}, bar), `${Math.round(100 * share)}%`);
}

/** @type {import("./dom.js").Column<Influence>[]} */
const COLUMNS = [
  { name: "Setting", style: "strong", cell: (s) => breakable(s.setting) },
  {
    name: "Share",
    help: "Its part in how the predicted metric varies, interactions included",
    cell: (s) => shareBar(s.importance),
  },
  { name: "Matters?", cell: (s) => chip(s.verdict) },
  { name: "As it grows", style: "wide", cell: (s) => s.verdict !== "unclear" && s.direction },
  { name: "Best", style: "wide", cell: (s) => valueText(s.best, 3) },
  { name: "Worst", style: "wide", cell: (s) => valueText(s.worst, 3) },
  {
    name: "Best minus worst",
    style: "number",
    cell: (s) => [
      signed(s.effect),
      " ",
      h("span", { class: "quiet" }, `±${metric(s.high - s.effect)}`),
    ],
  },
];

/** @param {Influence[]} settings @param {string} name The metric's. */
function curves(settings, name) {
  if (settings.length === 0) return null;
  const range = ranges(settings.flatMap(({ curve }) => curve));
  const tables = settings.map(({ setting, curve, best }) =>
    table(
      [
        { name: setting, style: "text", cell: (p) => valueText(p.value, 3) },
        { name, style: "number", cell: (p) => metric(p.estimate) },
        { name: "95% interval", cell: (p) => range(p.low, p.high, p.value === best, p.estimate) },
      ],
      curve,
    ),
  );
  return [
    h("h3", {}, `The mean ${name} if every run had that value`),
    h("div", { class: "effects scroll" }, tables),
  ];
}

/** @param {Importance} analysis */
function findings(analysis) {
  const { reason, importance, explained, predicts, scored, ignored, notes } = analysis;
  if (reason) return [h("p", { class: "quiet" }, `Nothing can be said yet. ${sentence(reason)}`)];
  const sure = importance.filter(({ verdict }) => verdict !== "unclear").slice(0, MOST_CURVES);
  const remarks = [
    ...importance
      .filter(({ varies_with }) => varies_with.length)
      .map(
        (s) =>
          `${s.setting} always changes together with ${s.varies_with.join(", ")}, and stands for them all.`,
      ),
    ...(ignored.length ? [`Not taken as settings: ${ignored.join(", ")}.`] : []),
    ...notes.map(sentence),
  ];
  const better = analysis.lower_is_better ? "lower" : "higher";
  return [
    h(
      "p",
      { class: "quiet" },
      `For ${analysis.metric} (${better} is better), from the public and first held-out runs of ${count(scored, "PR")}, whatever the filters. `,
      predicts
        ? `In cross-validation, the settings predict ${Math.round(100 * explained)}% of its variance.`
        : h(
            "b",
            {},
            "In cross-validation, the settings predict no better than the mean does, so trust none of this yet.",
          ),
    ),
    h("div", { class: "scroll" }, table(COLUMNS, importance)),
    ...(curves(sure, analysis.metric) ?? []),
    ...remarks.map((remark) => h("small", {}, remark)),
  ];
}

/** The analysis can take seconds, so nothing waits for it. */
export class ImportanceCard {
  /** @param {string} campaign */
  constructor(campaign) {
    this.campaign = campaign;
    this.body = h("div", { id: "importance" });
    this.element = card("Which settings matter", this.body);
    this.metric = "";
    /** @type {number | null} The event that what is shown was computed at. */
    this.cursor = null;
    this.nextAsk = 0;
    /** Counts the requests, so that an answer to an older one is dropped. */
    this.asked = 0;
  }

  /** @param {string} name The metric's. @param {number} cursor The newest event. */
  update(name, cursor) {
    if (name !== this.metric) {
      this.metric = name;
      this.cursor = null;
      fill(this.body, h("p", { class: "quiet" }, `Working out what matters for ${name}…`));
    } else if (cursor === this.cursor || performance.now() < this.nextAsk) return;
    this.ask(cursor);
  }

  /** @param {number} cursor */
  async ask(cursor) {
    const request = ++this.asked;
    this.nextAsk = Infinity;
    try {
      /** @type {Importance} */
      const analysis = await get("importance", { campaign: this.campaign, metric: this.metric });
      if (request !== this.asked) return;
      this.cursor = analysis.cursor;
      fill(this.body, findings(analysis));
    } catch (error) {
      if (request !== this.asked) return;
      const refused = error instanceof Refusal && error.status < 429;
      if (refused) this.cursor = cursor;
      const why = refused ? sentence(error.message) : "No answer yet. Trying again…";
      if (refused || this.cursor === null) fill(this.body, h("p", { class: "quiet" }, why));
    }
    this.nextAsk = performance.now() + REST_MS;
  }
}
