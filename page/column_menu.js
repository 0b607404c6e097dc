// Which settings and metrics are columns, which the address holds as `columns=lr,test_acc`.

import { address } from "./address.js";
import { fill, h, tick } from "./dom.js";

/**
 * Null until the reader has chosen.
 * @param {import("./fields.js").Fields} fields
 */
export function chosenColumns(fields) {
  const names = address().get("columns")?.split(",");
  if (!names) return null;
  const offered = [...fields.settings, ...fields.metrics];
  return [...new Set(names)].flatMap((name) => offered.find((field) => field.name === name) ?? []);
}

export class ColumnMenu {
  /** @param {(values: {columns: string}) => void} choose */
  constructor(choose) {
    /** @type {string[]} */
    this.shown = [];
    this.list = h("div");
    const summary = h("summary", {}, "Columns");
    this.element = h("details", { class: "menu" }, summary, this.list);
    this.list.addEventListener("click", ({ target }) => {
      if (target instanceof HTMLButtonElement) choose({ columns: "" });
      if (!(target instanceof HTMLInputElement)) return;
      const others = this.shown.filter((name) => name !== target.value);
      choose({
        columns: (target.checked ? [...others, target.value] : others).join(",") || "none",
      });
    });
    this.element.addEventListener("toggle", () => this.renderList());
    this.element.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      this.element.open = false;
      summary.focus();
    });
  }

  /** @param {import("./fields.js").Fields} fields @param {Field[]} shown */
  render(fields, shown) {
    this.fields = fields;
    this.shown = shown.map(({ name }) => name);
    this.renderList();
  }

  renderList() {
    const { fields, shown } = this;
    if (!fields || !this.element.open) return fill(this.list);
    const group = (/** @type {string} */ title, /** @type {Field[]} */ some) =>
      some.length > 0 && [
        h("small", {}, title),
        ...some.map(({ name }) => tick(name, shown.includes(name), name)),
      ];
    const settings = fields.settings.filter(({ name, variety }) => variety || shown.includes(name));
    fill(
      this.list,
      group("Settings that vary", settings),
      group("Metrics", fields.metrics),
      h("button", { type: "button", "data-key": "reset" }, "Reset"),
    );
  }
}

addEventListener("pointerdown", ({ target }) => {
  const open = document.querySelector(".menu[open]");
  if (target instanceof Node && !open?.contains(target)) open?.removeAttribute("open");
});
