// A field is a setting or a result of the board's rows: what columns, filters and axes are made of.

/** With more values than this, a number is filtered by a range, not by ticking values. */
const MOST_LEVELS = 10;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** @param {string} text */
export const numberIn = (text) => (NUMBER.test(text) ? Number(text) : null);

/** In few characters: 3e-4, 0.0125, 1000. @param {number} value */
export function brief(value, digits = 4) {
  const rounded = Number.isInteger(value) ? value : Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e9) ? rounded.toExponential() : `${rounded}`;
}

/** A setting's value as it is shown. @param {string | null} text */
export function valueText(text, digits = 4) {
  if (!text) return "none";
  const number = numberIn(text);
  return number === null ? text : brief(number, digits);
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {string} name @param {string} key @param {Row[]} rows
 * @param {import("./settings.js").Settings} settings @returns {Field}
 */
function settingField(name, key, rows, settings) {
  const text = (/** @type {Row} */ row) => settings.value(row.pr, key);
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const value of rows.map(text)) counts.set(value, (counts.get(value) ?? 0) + 1);
  const values = [...counts.keys()].filter(Boolean);
  const numeric = values.length > 0 && values.every((value) => NUMBER.test(value));
  values.sort(numeric ? (a, b) => Number(a) - Number(b) : collator.compare);
  if (counts.has("")) values.unshift("");
  const commonest = [...counts.values()].reduce((a, b) => Math.max(a, b), 0);
  return {
    name,
    key,
    numeric,
    discrete: !numeric || values.length <= MOST_LEVELS,
    levels: new Map(values.map((value) => [value, counts.get(value) ?? 0])),
    variety: rows.length - commonest,
    text,
  };
}

/** @param {string} name @param {(row: Row) => number | undefined} value @returns {Field} */
const resultField = (name, value) => ({
  name,
  key: null,
  numeric: true,
  discrete: false,
  levels: new Map(),
  variety: 0,
  text: (row) => `${value(row) ?? ""}`,
});

export class Fields {
  /** @param {Campaign} campaign @param {Board} board @param {import("./settings.js").Settings} settings */
  constructor({ task_spec: task }, { rows }, settings) {
    this.fitted = rows.some((row) => row.low !== null);
    this.metrics = task.metrics
      .filter((name) => rows.some((row) => name in row.metrics))
      .map((name) => resultField(name, (row) => row.metrics[name]));
    const estimate = resultField("Estimate", (row) => row.estimate);
    const score = resultField("Score", (row) => row.score);
    /** What the board ranks by. */
    this.ranking = this.fitted ? estimate : score;
    this.results = [...(this.fitted ? [estimate] : []), score, ...this.metrics];
    this.settings = [...settings.keys]
      .sort()
      .map((key) =>
        settingField(task.metrics.includes(key) ? `recipe.${key}` : key, key, rows, settings),
      );
    /** The settings that differ among the rows, the most varied first. */
    this.varying = this.settings
      .filter(({ variety }) => variety > 0)
      .sort((a, b) => b.variety - a.variety);
    this.all = [...this.settings, estimate, score, ...this.metrics];
  }

  /** @param {string} name */
  named(name) {
    return this.all.find((field) => field.name === name);
  }

  /**
   * The most varied settings, without those that only follow another, as lora.alpha follows the rank.
   * @param {Row[]} rows @param {number} most
   */
  leading(rows, most) {
    const [rank, alpha] = [this.named("lora.rank"), this.named("lora.alpha")];
    const follows =
      rank && alpha && rows.every((row) => Number(alpha.text(row)) === 2 * Number(rank.text(row)));
    // lora.dropout, if it is only ever 0 or none, says no more than lora.rank does.
    const implied = (/** @type {Field} */ field) =>
      field.levels.size === 2 &&
      field.levels.has("") &&
      this.varying.some(
        (other) =>
          (other.levels.size > 2 || (field.levels.has("0") && !other.levels.has("0"))) &&
          rows.every((row) => !other.text(row) === !field.text(row)),
      );
    return this.varying
      .filter(
        (field) => field.key !== "eval_at" && !(follows && field === alpha) && !implied(field),
      )
      .slice(0, most);
  }
}
