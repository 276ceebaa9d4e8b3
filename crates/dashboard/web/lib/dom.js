// Views describe elements with `h`, and `render` brings the document in line with the description.
// Elements are kept where possible, so focus, selection and scrolling survive live updates.
// A string only ever becomes a text node.

/**
 * A falsy child draws nothing and keeps its siblings' places. A DOM node is left to its owner.
 * @typedef {Markup | Node | string | number | false | null | undefined | Content[]} Content
 */

/**
 * Attributes, except for the ones named here.
 * @typedef {{
 *   key?: string | number | symbol,
 *   style?: Record<string, string | undefined>,
 *   onclick?: (event: MouseEvent) => unknown,
 *   onkeydown?: (event: KeyboardEvent) => unknown,
 *   onpointerdown?: (event: PointerEvent) => unknown,
 *   oninput?: (event: Event & { target: HTMLInputElement }) => unknown,
 *   onsubmit?: (event: SubmitEvent & { target: HTMLFormElement }) => unknown,
 *   [attribute: string]: unknown,
 * }} Props
 */

export class Markup {
  /** @param {string} selector @param {Props} props @param {Content[]} children */
  constructor(selector, props, children) {
    this.selector = selector;
    this.props = props;
    this.children = children;
  }
}

/**
 * @param {string} selector A tag name and classes, such as `p.hint`.
 * @param {Props | Content} [first]
 * @param {Content[]} rest
 */
export function h(selector, first, ...rest) {
  return isProps(first)
    ? new Markup(selector, first, rest)
    : new Markup(selector, {}, first === undefined && rest.length === 0 ? [] : [first, ...rest]);
}

/** @param {Props | Content} value @returns {value is Props} */
function isProps(value) {
  return value?.constructor === Object;
}

const SVG_TAGS = new Set(["svg", "path"]);
/** What the user can change is compared with the element, not with the last description. */
const LIVE_PROPERTIES = new Set(["value", "checked", "indeterminate"]);
/** @type {WeakMap<Node, Markup>} */
const described = new WeakMap();

/** @param {Element} parent @param {Content} content */
export function render(parent, content) {
  /** @type {Map<unknown, Node>} */
  const keyed = new Map();
  /** @type {Node[]} */
  const unkeyed = [];
  for (let node = parent.firstChild; node; node = node.nextSibling) {
    const key = described.get(node)?.props.key;
    if (key !== undefined) keyed.set(key, node);
    else if (described.has(node) || node instanceof Text) unkeyed.push(node);
  }

  let next = 0;
  const nodes = flatten(content, []).map((item) => {
    if (typeof item === "string") return updateText(unkeyed[next++], item);
    if (!(item instanceof Markup)) return item;
    const { key } = item.props;
    const old = key === undefined ? unkeyed[next++] : keyed.get(key);
    keyed.delete(key);
    return updateElement(old, item);
  });
  arrange(parent, nodes);
}

/** @param {Content} content @param {(Markup | Node | string)[]} into */
function flatten(content, into) {
  if (Array.isArray(content)) for (const item of content) flatten(item, into);
  else if (typeof content === "number") into.push(String(content));
  else into.push(content || "");
  return into;
}

/** Removes first, so that the nodes which stay need not move. A moved node would lose its focus.
 * @param {Element} parent @param {Node[]} nodes */
function arrange(parent, nodes) {
  let cursor = parent.firstChild;
  let settled = 0;
  for (; cursor && cursor === nodes[settled]; settled++) cursor = cursor.nextSibling;
  if (!cursor && settled === nodes.length) return;

  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  cursor = parent.firstChild;
  for (const node of nodes) {
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

/** @param {Node | undefined} old @param {string} text */
function updateText(old, text) {
  if (!(old instanceof Text)) return new Text(text);
  if (old.data !== text) old.data = text;
  return old;
}

/** @param {Node | undefined} old @param {Markup} markup */
function updateElement(old, markup) {
  const last = old && described.get(old);
  if (old && last === markup) return old;
  const reusable = last?.selector === markup.selector;
  const element = reusable ? /** @type {HTMLElement} */ (old) : create(markup.selector);
  const before = reusable ? last.props : {};
  described.set(element, markup);
  render(element, markup.children);
  for (const name in before) if (!(name in markup.props)) set(element, name, undefined, before);
  for (const name in markup.props) set(element, name, markup.props[name], before);
  return element;
}

/** @param {string} selector */
export function create(selector) {
  const [tag = "div", ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.setAttribute("class", classes.join(" "));
  return /** @type {HTMLElement} */ (element);
}

/** @param {HTMLElement} element @param {string} name @param {unknown} value @param {Props} before */
function set(element, name, value, before) {
  if (LIVE_PROPERTIES.has(name)) {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? "");
  } else if (name === "key" || value === before[name]) {
    return;
  } else if (name === "defaultValue" || name === "defaultChecked") {
    Reflect.set(element, name, value ?? "");
  } else if (name.startsWith("on")) {
    Reflect.set(element, name, value);
  } else if (name === "style") {
    const style = /** @type {Props["style"]} */ (value);
    for (const property in { ...before.style, ...style }) {
      if (style?.[property] === before.style?.[property]) continue;
      element.style.setProperty(property, style?.[property] ?? null);
    }
  } else if (value == null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : String(value));
  }
}
