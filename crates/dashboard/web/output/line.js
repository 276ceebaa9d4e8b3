/** @import { Content } from "../lib/dom.js" */
/** @import { Style } from "./ansi.js" */
import { h } from "../lib/dom.js";
import { runs, withoutColour } from "./ansi.js";

/** A line in its colours, with whatever `pattern` matches marked, even across a change of colour.
 * @param {string} line @param {RegExp} [pattern] @returns {Content} */
export function coloured(line, pattern) {
  const matches = pattern ? [...withoutColour(line).matchAll(pattern)] : [];
  let offset = 0;
  return runs(line).map(({ text, style }) => {
    const content = marked(text, offset, matches);
    offset += text.length;
    return Object.values(style).some(Boolean) ? h("span", { style: css(style) }, content) : content;
  });
}

/** A few lines from a tool, wrapped to fit. @param {string[]} lines */
export function excerpt(lines) {
  return h(
    "pre.excerpt",
    { tabindex: 0 },
    h(
      "span",
      lines.map((line) => [coloured(line), "\n"]),
    ),
  );
}

/** @param {string} text @param {number} offset Where `text` starts in its line.
 * @param {RegExpExecArray[]} matches */
function marked(text, offset, matches) {
  /** @type {Content[]} */
  const parts = [];
  let done = 0;
  for (const match of matches) {
    const start = Math.max(done, match.index - offset);
    const end = Math.min(text.length, match.index + match[0].length - offset);
    if (start >= end) continue;
    parts.push(text.slice(done, start), h("mark", text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}

/** @param {Style} style */
function css({ color, background, bold, dim, italic, underline }) {
  return {
    color: color ?? (dim ? "var(--ansi-8)" : undefined),
    // A tint keeps any text legible on it.
    background: background && `color-mix(in srgb, ${background} 28%, transparent)`,
    "font-weight": bold ? "700" : undefined,
    "font-style": italic ? "italic" : undefined,
    "text-decoration": underline ? "underline" : undefined,
  };
}
