// Building the page. A string given as a child always becomes text, never markup.

/** `attributes` may hold `onclick` and its like; false and null leave an attribute out. */
export function el(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function dress(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** Replace a node's children, leaving out false, null and empty ones. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const button = (attributes, ...children) =>
  el("button", { type: "button", ...attributes }, ...children);

export const icon = (name) =>
  svg("svg", { class: "icon" }, svg("use", { href: `/ui/icons.svg#${name}` }));

/** A panel's elements by their `data-part`, with its `data-icon`s drawn. */
export function parts(panel) {
  for (const node of panel.querySelectorAll("[data-icon]")) node.prepend(icon(node.dataset.icon));
  const named = [...panel.querySelectorAll("[data-part]")];
  return Object.fromEntries(named.map((node) => [node.dataset.part, node]));
}

/** Run `action` on a bare key press, unless the reader is typing or a dialog is open. */
export function onKey(key, action) {
  document.addEventListener("keydown", (event) => {
    const modified = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const typing = event.target.matches("input:not([type=checkbox])");
    if (event.key !== key || modified || typing || event.defaultPrevented) return;
    if (event.altKey && key.startsWith("Arrow")) return; // The browser's back and forward.
    if (document.querySelector("dialog[open]")) return;
    event.preventDefault();
    action();
  });
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action(event);
  });
}

export function afterNextPaint(action) {
  requestAnimationFrame(() => requestAnimationFrame(action));
}

export function setOpen(dialog, open) {
  if (!open) dialog.close();
  else if (!dialog.open) dialog.showModal();
}
