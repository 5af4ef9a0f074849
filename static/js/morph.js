// Bring part of the page up to date without disturbing what the person is doing in it.

// The server never sends these: they hold what the person opened and what scripts measured.
const BROWSER_ATTRIBUTES = new Set(["open", "style"]);

const isKept = (node) => node.hasAttribute?.("data-keep");

export function isHalfTyped(field) {
  if (field.matches("select")) return !field.selectedOptions[0]?.defaultSelected;
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.matches("input, textarea") && field.value !== field.defaultValue;
}

/** Also where the server has sent back what was typed, with its refusal. */
export const isChanged = (field) => isHalfTyped(field) || field.closest("[data-keep=editing]") !== null;

const callbacks = {
  beforeNodeMorphed: (node) => !isKept(node) && !(node instanceof Element && isHalfTyped(node)),
  beforeNodeRemoved: (node) => !isKept(node),
  beforeAttributeUpdated: (name, node) =>
    !BROWSER_ATTRIBUTES.has(name) && !(name === "tabindex" && node === document.activeElement),
};

/** Make the children of `target` match those of `fresh`, leaving [data-keep] elements alone. */
export function morph(target, fresh) {
  const focused = document.activeElement;
  const item = focused.closest("li");
  const around = ancestors(focused);
  const reselect = rememberSelection();
  document.dispatchEvent(new Event("page:morphing"));
  Idiomorph.morph(target, [...fresh.childNodes], { morphStyle: "innerHTML", callbacks });
  htmx.process(target);
  reselect();
  // An element that was moved has lost the focus; a closed editor hands it back to its record.
  // If its button is gone, the next Tab should go on from where that stood.
  const heir = item?.isConnected && item.querySelector("button");
  focus(focused.isConnected ? focused : heir || around.find((node) => node.isConnected));
  document.dispatchEvent(new Event("page:morphed"));
}

const ancestors = ({ parentElement }) => (parentElement ? [parentElement, ...ancestors(parentElement)] : []);

export function focus(node) {
  if (!node) return;
  if (node !== document.body && node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

/** Rows move when a new one arrives above them, and moving a node clears the selected text. */
function rememberSelection() {
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  const holds = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  return () => {
    if (isCollapsed || !holds(anchorNode, anchorOffset) || !holds(focusNode, focusOffset)) return;
    selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  };
}

/** Hand a form, or a part of one, back to the server: the next morph may overwrite it. */
export function release(form) {
  const kept = "[data-keep=editing]";
  for (const node of [form.closest(kept), ...form.querySelectorAll(kept)]) node?.removeAttribute("data-keep");
  form.querySelectorAll("input, textarea, select").forEach(settle);
}

/** Count what a field holds as the server's, and no longer as half-typed. */
export function settle(field) {
  if (field.matches("select")) for (const option of field) option.defaultSelected = option.selected;
  else if (field.matches("[type=checkbox], [type=radio]")) field.defaultChecked = field.checked;
  else field.defaultValue = field.value;
}
