// The PRs that are ticked for comparing, which the address holds as `prs=3,7`.

import { address, linkTo } from "./address.js";
import { h } from "./dom.js";
import { count } from "./words.js";

/** As many as /api/curves takes. */
export const MOST_SELECTED = 12;

/** In the order in which they were ticked. */
export function selected() {
  const numbers = (address().get("prs") ?? "").split(",").filter((n) => /^[1-9]\d{0,8}$/.test(n));
  return [...new Set(numbers.map(Number))].slice(0, MOST_SELECTED);
}

/** What to amend the address with, to tick or untick a PR. @param {number} pr */
export function toggled(pr) {
  const prs = selected();
  const next = prs.includes(pr) ? prs.filter((other) => other !== pr) : [...prs, pr];
  return { prs: next.slice(0, MOST_SELECTED).join(",") };
}

/** @returns {import("./dom.js").Column<{pr: number}>} */
export function selectColumn() {
  const prs = selected();
  return {
    name: "",
    style: "select",
    help: "Tick PRs to compare them",
    cell: ({ pr }) =>
      h("input", {
        type: "checkbox",
        value: `${pr}`,
        "aria-label": `Select PR ${pr}`,
        "data-key": `select ${pr}`,
        checked: prs.includes(pr) ? "" : null,
        disabled: prs.length === MOST_SELECTED && !prs.includes(pr) ? "" : null,
      }),
  };
}

/** The bar that floats over the page while any PR is ticked. @param {string} campaign */
export function selectionBar(campaign) {
  const { length } = selected();
  return (
    length > 0 &&
    h(
      "div",
      { class: "selection", role: "region", "aria-label": "Selection" },
      `${count(length, "PR")} selected${length === MOST_SELECTED ? ", the most" : ""}`,
      h("a", { class: "primary", href: linkTo(campaign, "compare") }, "Compare"),
      h("button", { type: "button", class: "plain", "data-key": "unselect" }, "Clear"),
    )
  );
}

/**
 * Makes the ticks and the bar inside `element` work.
 * @param {HTMLElement} element @param {(values: {prs: string}) => void} choose
 */
export function watchSelection(element, choose) {
  element.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    if (target.dataset.key === "unselect") choose({ prs: "" });
    if (target instanceof HTMLInputElement && target.closest("td.select")) {
      choose(toggled(Number(target.value)));
    }
  });
}
