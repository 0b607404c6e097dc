// Where a field's values lie on an axis, from 0 at the bottom to 1 at the top.

import { brief, valueText } from "./fields.js";

/** The ratio of the largest value to the smallest, from which a setting's axis is logarithmic. */
const LOG_RATIO = 15;
/** The room for a value that the scale has no place for: "none", or 0 on a log axis. */
const SLOT = 0.11;
/** Labels that are closer than this would overlap. */
const LABEL_GAP = 0.06;

/** Round numbers from `low` to `high`. @param {number} low @param {number} high @param {boolean} log */
function roundNumbers(low, high, log) {
  const numbers = [];
  if (log) {
    const leads = high / low > 1000 ? [1] : [1, 3];
    for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high) + 1; ++power) {
      numbers.push(...leads.map((lead) => Number(`${lead}e${power}`)));
    }
  } else {
    const unit = 10 ** Math.floor(Math.log10((high - low) / 6));
    const step = unit * ([1, 2, 5].find((n) => (high - low) / (n * unit) <= 7) ?? 10);
    for (let i = 0; i < 9; ++i) {
      numbers.push(Number(((Math.floor(low / step) + i) * step).toPrecision(12)));
    }
  }
  return numbers.filter((number) => low <= number && number <= high);
}

export class Scale {
  /** @param {Field} field @param {Row[]} rows */
  constructor(field, rows) {
    this.field = field;
    const texts = field.key ? [...field.levels.keys()] : rows.map(field.text);
    const numbers = field.numeric ? texts.filter(Boolean).map(Number) : [];
    numbers.sort((a, b) => a - b);
    const positive = numbers.filter((number) => number > 0);
    this.high = numbers.at(-1) ?? 0;
    this.log = field.key !== null && numbers[0] >= 0 && this.high / positive[0] >= LOG_RATIO;
    this.low = (this.log ? positive : numbers)[0] ?? 0;
    /** @type {Map<string, number>} The values that have a place of their own. */
    this.slots = new Map();
    if (field.numeric) {
      if (texts.includes("")) this.slots.set("", 0);
      if (this.log && numbers[0] === 0) this.slots.set("0", this.slots.size * SLOT);
    } else {
      for (const [i, text] of texts.entries()) this.slots.set(text, (i + 0.5) / texts.length);
    }
    this.floor = field.numeric ? this.slots.size * SLOT : 1;
  }

  /** @param {string} text One of the field's values. */
  place(text) {
    return this.slots.get(text) ?? this.placeNumber(Number(text));
  }

  /** A number beyond the scale is placed at its end. @param {number} number */
  placeNumber(number) {
    const { low, high, floor } = this;
    if (this.log && number <= 0) return this.slots.get("0") ?? floor;
    const share = this.log
      ? Math.log(number / low) / Math.log(high / low)
      : (number - low) / (high - low);
    return floor + (1 - floor) * (low === high ? 0.5 : Math.min(Math.max(share, 0), 1));
  }

  /** As exact as a pointer is, and no more. @param {number} place */
  numberAt(place) {
    const { low, high, floor } = this;
    const share = (place - floor) / (1 - floor);
    if (this.log) return Number((low * (high / low) ** share).toPrecision(3));
    const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(high - low)), 0), 100);
    return Number((low + (high - low) * share).toFixed(decimals));
  }

  ticks() {
    const { field, low, high } = this;
    const round = () => (low === high ? [low] : roundNumbers(low, high, this.log));
    const texts = field.discrete
      ? [...field.levels.keys()]
      : [...this.slots.keys(), ...round().map((number) => brief(number, 12))];
    const ticks = [];
    let last = -1;
    for (const text of texts) {
      const place = this.place(text);
      if (place - last < LABEL_GAP) continue;
      ticks.push({ place, label: valueText(text, field.discrete || low === high ? 4 : 12) });
      last = place;
    }
    return ticks;
  }

  /** What a brush between two places keeps, or null if that is nothing. @param {number} from @param {number} to @returns {Filter | null} */
  filterFor(from, to) {
    const within = (/** @type {string} */ text) =>
      from <= this.place(text) && this.place(text) <= to;
    const { discrete, levels } = this.field;
    const values = [...(discrete ? levels : this.slots).keys()].filter(within);
    if (discrete || to < this.floor || from > 1)
      return values.length ? { values, range: null } : null;
    // A brush that passes an end leaves it open, so that rounding cannot drop the last PR.
    const low = from > this.floor ? this.numberAt(from) : -Infinity;
    const high = to < 1 ? this.numberAt(to) : Infinity;
    const zero = this.slots.has("0") && !values.includes("0");
    /** @type {[number, number]} */
    const range = [low === -Infinity && (zero || high === Infinity) ? this.low : low, high];
    return { values: values.filter((value) => value === ""), range };
  }

  /**
   * The stretches of the axis that a filter keeps.
   * @param {Filter} filter @param {(text: string) => boolean} keeps @returns {[number, number][]}
   */
  stretches({ values, range }, keeps) {
    /** @type {[number, number][]} */
    const found = [];
    if (this.field.discrete) {
      let joined = false;
      for (const text of this.field.levels.keys()) {
        const place = this.place(text);
        if (keeps(text) && joined) found[found.length - 1][1] = place;
        else if (keeps(text)) found.push([place, place]);
        joined = keeps(text);
      }
      return found;
    }
    for (const text of values) found.push([this.place(text), this.place(text)]);
    if (range) found.push([this.placeNumber(range[0]), this.placeNumber(range[1])]);
    return found.filter(([from, to]) => from <= to);
  }
}
