// The settings of a campaign's PRs. A PR's never change, so each is fetched once.

import { get } from "./api.js";

export class Settings {
  /** @type {Map<string, string>} */
  defaults = new Map();
  /** @type {Map<number, Map<string, string>>} What differs from the defaults. */
  own = new Map();
  /** @type {Set<string>} */
  keys = new Set();
  last = 0;

  /** @param {string} created Its campaign's. */
  constructor(created) {
    this.created = created;
  }

  /** "" if the recipe has no such setting. @param {number} pr @param {string} key */
  value(pr, key) {
    const own = this.own.get(pr);
    return own ? (own.get(key) ?? this.defaults.get(key) ?? "") : "";
  }

  /** @param {SettingsPage} page */
  add({ defaults, prs }) {
    this.defaults = new Map(Object.entries(defaults));
    for (const key of this.defaults.keys()) this.keys.add(key);
    for (const { pr, settings } of prs) {
      this.own.set(pr, new Map(Object.entries(settings)));
      for (const key in settings) this.keys.add(key);
      this.last = pr;
    }
  }

  /** Whether the page starts with the last PR that is known. @param {SettingsPage} page */
  leadsTo({ prs: [first] }) {
    const known = JSON.stringify(Object.fromEntries(this.own.get(this.last) ?? []));
    return this.last === 0 || (first?.pr === this.last && JSON.stringify(first.settings) === known);
  }
}

/** @type {Map<string, Settings>} */
const cache = new Map();

/**
 * Covers every PR that had been submitted when it was called.
 * @param {Campaign} campaign @returns {Promise<Settings>}
 */
export async function settingsOf(campaign) {
  const { name, created } = campaign;
  const known = cache.get(name);
  const settings = known?.created === created ? known : new Settings(created);
  // A deleted campaign's name can come back within the second, so the last PR is checked too.
  /** @type {SettingsPage} */
  let page = await get("settings", { campaign: name, after: Math.max(settings.last - 1, 0) });
  if (!settings.leadsTo(page)) {
    cache.delete(name);
    return settingsOf(campaign);
  }
  settings.add(page);
  while (page.more) {
    page = await get("settings", { campaign: name, after: settings.last });
    settings.add(page);
  }
  cache.set(name, settings);
  return settings;
}
