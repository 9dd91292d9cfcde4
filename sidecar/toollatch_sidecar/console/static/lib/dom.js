// Builds elements, and brings them up to date. A string only ever becomes a text node or an
// attribute's value, never markup.

// Control and direction-changing characters, which could make one id look like another.
const DECEPTIVE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu;

/** @type {WeakMap<Element, () => Promise<void>>} */
const reloads = new WeakMap();
/** @type {WeakMap<Element, string>} each element's markup, before the operator touched it */
const originals = new WeakMap();

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes a string is the class
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  replace(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function replace(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? spelledOut(child) : child);
  }
}

/** @param {string} text */
function spelledOut(text) {
  return text.replace(DECEPTIVE, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * A part of a view that loads again in place. The rest of the view keeps what was typed into it.
 * @param {() => Promise<Child[]>} load
 */
export function live(load) {
  const element = h("div", "contents");
  return reloading(element, async () => update(element, await load()));
}

/**
 * @param {HTMLElement} element
 * @param {() => Promise<void>} reload runs now, and whenever the view is brought up to date
 */
export async function reloading(element, reload) {
  await reload();
  element.dataset.live = "";
  reloads.set(element, reload);
  return element;
}

export async function reloadAll() {
  const parts = [...document.querySelectorAll("[data-live]")];
  await Promise.all(parts.map((part) => reloads.get(part)?.()));
}

/**
 * Leaves alone the children that look the same, and so the focus and any selection in them.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const old = Map.groupBy(parent.children, original);
  const wanted = children
    .filter((child) => child instanceof Element)
    .map((child) => old.get(original(child))?.shift() ?? child);
  for (const child of [...old.values()].flat()) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (!focused || focused === document.activeElement) return;
  const twin = [...parent.querySelectorAll(focused.localName)].find((one) =>
    one.isEqualNode(focused),
  );
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}

/** @param {Element} element */
function original(element) {
  if (!originals.has(element)) originals.set(element, element.outerHTML);
  return originals.get(element);
}
