// The filters in force, and the form that changes one of them.

import { fill, h, option, tick } from "./dom.js";
import { brief, numberIn, valueText } from "./fields.js";
import { chosenFilters, filterChoice, filterText, passes } from "./filters.js";

const MOST_TICKS = 60;

export class FilterBar {
  /** @param {(values: Record<string, string | string[]>) => void} choose Amends the address. */
  constructor(choose) {
    this.choose = choose;
    /** @type {import("./fields.js").Fields | null} */
    this.fields = null;
    /** The name of the field that the form is open for. */
    this.editing = "";
    this.menu = h("select", { "aria-label": "Narrow by" });
    this.chips = h("div", { class: "pills" });
    this.legend = h("legend");
    this.ticks = h("div", { class: "ticks" });
    this.ends = [0, 1].map(() => h("input", { type: "text", size: "7", autocomplete: "off" }));
    this.range = h(
      "div",
      { class: "ticks" },
      h("label", {}, "From ", this.ends[0]),
      h("label", {}, "To ", this.ends[1]),
    );
    const done = h("button", { type: "button" }, "Done");
    this.form = h(
      "fieldset",
      { class: "editor", hidden: "" },
      this.legend,
      this.range,
      this.ticks,
      done,
    );
    this.element = h("div", {}, this.chips, this.form);

    // The focus stays in the menu, since an arrow key there is already a change.
    this.menu.addEventListener("change", () => this.open(this.menu.value));
    done.addEventListener("click", () => this.finish());
    this.form.addEventListener("input", () => this.apply());
    this.form.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" && event.key !== "Enter") return;
      event.preventDefault();
      this.finish();
    });
    this.chips.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      const { edit, remove } = target.dataset;
      if (edit !== undefined) return this.edit(edit);
      const names = remove === undefined ? [...chosenFilters().keys()] : [remove];
      this.choose(Object.assign({}, ...names.map((name) => filterChoice(name, null))));
      this.finish();
    });
  }

  /** Opens the form, and moves the focus there. @param {string} name */
  edit(name) {
    this.open(name);
    (this.range.hidden ? this.ticks : this.range).querySelector("input")?.focus();
  }

  /** @param {string} name */
  open(name) {
    this.editing = name;
    this.showRange();
    this.render(this.fields);
  }

  finish() {
    this.open("");
    this.menu.focus({ preventScroll: true });
  }

  showRange() {
    const range = chosenFilters().get(this.editing)?.range;
    this.ends.forEach((input, i) => {
      input.value = range && Number.isFinite(range[i]) ? brief(range[i], 15) : "";
      input.ariaInvalid = "false";
    });
  }

  apply() {
    const [low, high] = this.ends.map((input) => {
      const number = numberIn(input.value.trim());
      input.ariaInvalid = `${number === null && input.value.trim() !== ""}`;
      return this.range.hidden ? null : number;
    });
    const values = [...this.ticks.querySelectorAll("input")]
      .filter(({ checked }) => checked)
      .map(({ value }) => value);
    this.choose(
      filterChoice(this.editing, { values, range: [low ?? -Infinity, high ?? Infinity] }),
    );
  }

  /** @param {import("./fields.js").Fields | null} fields */
  render(fields) {
    this.fields = fields;
    if (!fields) return;
    const filters = chosenFilters();
    const group = (/** @type {string} */ label, /** @type {Field[]} */ some) =>
      some.length > 0 &&
      h(
        "optgroup",
        { label },
        some.map(({ name }) => option(name, name)),
      );
    fill(
      this.menu,
      option("", "Narrow by…"),
      group(
        "Settings",
        fields.settings.filter(({ variety }) => variety > 0),
      ),
      group("Results", fields.results),
    );
    this.menu.value = this.editing;
    fill(
      this.chips,
      [...filters].map(([name, filter]) => pill(name, filter, Boolean(fields.named(name)))),
      filters.size > 1 && h("button", { type: "button", class: "plain" }, "Remove all"),
    );
    const field = fields.named(this.editing);
    this.form.hidden = !field;
    if (field) this.renderForm(field, filters.get(field.name));
  }

  /** @param {Field} field @param {Filter | undefined} filter */
  renderForm({ name, discrete, levels }, filter) {
    fill(this.legend, name);
    this.range.hidden = discrete;
    const values = [...levels.keys()].filter(Boolean);
    [values[0], values.at(-1)].forEach((end, i) => {
      this.ends[i].placeholder = end ? valueText(end) : "any";
    });
    if (!this.range.contains(document.activeElement)) this.showRange();
    const on = (/** @type {string} */ value) =>
      Boolean(filter && (discrete ? passes(filter, value) : filter.values.includes(value)));
    const offered = [...levels].filter(([value]) => discrete || value === "" || on(value));
    const shown = offered.filter(([value], i) => i < MOST_TICKS || on(value));
    fill(
      this.ticks,
      shown.map(([value, rows]) =>
        tick(value, on(value), valueText(value, 12), h("span", { class: "quiet" }, ` (${rows})`)),
      ),
      offered.length > shown.length &&
        h("span", { class: "quiet" }, `and ${offered.length - shown.length} more`),
    );
  }
}

/** @param {string} name @param {Filter} filter @param {boolean} known */
function pill(name, filter, known) {
  return h(
    "span",
    { class: "pill" },
    h(
      "button",
      { type: "button", "data-edit": name, "data-key": `edit ${name}` },
      `${name}: ${filterText(filter)}${known ? "" : " (no PR has this setting)"}`,
    ),
    h("button", { type: "button", "data-remove": name, "aria-label": `Remove ${name}` }, "×"),
  );
}
