// Builds elements. A string is always a text node, never markup.

export const $ = (selector, root = document) => root.querySelector(selector);

/** h("a", {href, onclick}, ...children) leaves out what is false, null or undefined. */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const present = (value) => value !== false && value != null;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(2).filter(present));
  return element;
}

/** Leaves an equal text alone, which keeps a selection in it and a screen reader quiet. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Makes nodes the children of parent. Those in place are not moved, so they keep the focus. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/** Returns a function that maps items to views, and makes a view only for a key that is new. */
export function keyed(keyOf, make) {
  let views = new Map();
  return (items) => {
    const before = views;
    views = new Map(items.map((item) => [keyOf(item), before.get(keyOf(item)) ?? make(item)]));
    return [...views.values()];
  };
}

/** Shows a call's failure in an element. One that may pass goes when the gateway is back. */
export function showFailure(element, failure) {
  element.textContent = failure?.message ?? "";
  element.toggleAttribute("data-passing", Boolean(failure?.passing));
}

export function clearPassingFailures() {
  for (const element of document.querySelectorAll("[data-passing]")) showFailure(element);
}

/** Marks the button of this value as the chosen one of a group. */
export function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}
