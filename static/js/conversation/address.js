// What the inspector shows is part of the address, so that it can be linked to and Back works.

import { setParams } from "../page.js";
import { root } from "./rows.js";

// By the parameter that names it, where each pane comes from.
const PANES = {
  message: ({ message, as }) => `message/?${new URLSearchParams({ id: message, as: as ?? "" })}`,
  trim: ({ trim }) => `message/${Number(trim)}/trim/`,
  first: ({ first, last }) => `folds/preview/?${new URLSearchParams({ first, last: last ?? first })}`,
  fold: ({ fold }) => `folds/${Number(fold)}/`,
  group: ({ group }) => `folds/${Number(group)}/group/`,
};
const NAMES = [...Object.keys(PANES), "last", "as"];

export const params = () => Object.fromEntries(new URLSearchParams(location.search));
export const hasPane = () => NAMES.some((name) => name in params());

/** The URL of the pane that these parameters name, if they name one. */
export function paneUrl(named) {
  const name = Object.keys(PANES).find((key) => named[key]);
  return name && root + PANES[name](named);
}

/** Change the address, as a step that Back undoes unless it should `replace` the last one. */
export function go(changes, { replace = false } = {}) {
  const now = params();
  if (Object.entries(changes).every(([name, value]) => (now[name] ?? "") === (value ?? ""))) return;
  if (!replace) history.pushState(null, "", location.href);
  setParams(changes);
}

/** `address` is a pane's own query string, or empty for none. */
export function goToPane(address, options) {
  const named = new URLSearchParams(address);
  go(Object.fromEntries(NAMES.map((name) => [name, named.get(name)])), options);
}
