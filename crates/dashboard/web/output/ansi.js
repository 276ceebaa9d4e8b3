// Turns a line with colour escapes into styled runs of text.

/**
 * A colour is one of the sixteen themed ones, as a CSS variable, or an `rgb()`.
 * @typedef {{
 *   color?: string, background?: string,
 *   bold?: boolean, dim?: boolean, italic?: boolean, underline?: boolean,
 * }} Style
 * @typedef {{ text: string, style: Style }} Run
 */

// eslint-disable-next-line no-control-regex -- finding the escape character is the point
const COLOUR_ESCAPE = /\x1b\[([\d;:]*)m/g;

/** @param {string} text */
export function withoutColour(text) {
  return text.replace(COLOUR_ESCAPE, "");
}

/** Each line starts plain, so that any line can be drawn without reading the ones before it.
 * @param {string} line @returns {Run[]} */
export function runs(line) {
  /** @type {Run[]} */
  const found = [];
  /** @type {Style} */
  let style = {};
  // Splitting on a pattern with one group alternates between text and parameters.
  line.split(COLOUR_ESCAPE).forEach((part, index) => {
    if (index % 2 === 1) style = restyled(style, part);
    else if (part) found.push({ text: part, style });
  });
  return found;
}

/** @type {Record<number, Style>} */
const SWITCHES = {
  1: { bold: true },
  2: { dim: true },
  3: { italic: true },
  4: { underline: true },
  22: { bold: false, dim: false },
  23: { italic: false },
  24: { underline: false },
  39: { color: undefined },
  49: { background: undefined },
};

/** @param {Style} before @param {string} parameters */
function restyled(before, parameters) {
  let style = { ...before };
  const codes = parameters.replace("8:2::", "8:2:").split(/[;:]/).map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) style = {};
    else if (code >= 30 && code <= 37) style.color = indexed(code - 30);
    else if (code >= 90 && code <= 97) style.color = indexed(code - 90 + 8);
    else if (code >= 40 && code <= 47) style.background = indexed(code - 40);
    else if (code >= 100 && code <= 107) style.background = indexed(code - 100 + 8);
    else if (code === 38) style.color = extended(codes);
    else if (code === 48) style.background = extended(codes);
    else Object.assign(style, SWITCHES[code]);
  }
  return style;
}

/** Takes `5;N` or `2;R;G;B` off the front of `codes`. @param {number[]} codes */
function extended(codes) {
  return codes.shift() === 5 ? indexed(codes.shift() ?? 0) : `rgb(${codes.splice(0, 3).join(" ")})`;
}

/** A colour of the 256-colour palette. @param {number} index */
function indexed(index) {
  if (index < 16) return `var(--ansi-${index})`;
  const cube = (/** @type {number} */ step) => Math.floor((index - 16) / step) % 6;
  const levels =
    index >= 232
      ? Array(3).fill(8 + 10 * (index - 232))
      : [36, 6, 1].map(cube).map((level) => level && 55 + 40 * level);
  return `rgb(${levels.join(" ")})`;
}
