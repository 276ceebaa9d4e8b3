// A QR code of one fixed shape (version 6, level L, mask 0), which is all that an `otpauth://` URL
// needs. Drawing it here means that the secret is never sent anywhere to be pictured.

import { h } from "../lib/dom.js";

const SIZE = 41;
const BLOCKS = { count: 2, data: 68, parity: 18 };
/** Level L and mask 0, with their error correction. */
const FORMAT = 0b111011111000100;
const QUIET_ZONE = 4;

/** Nothing, if `text` is too long. @param {string} text @param {string} label */
export function qrCode(text, label) {
  const data = padded(new TextEncoder().encode(text));
  if (!data) return null;
  const modules = fixedPatterns();
  fill(modules, codewords(data));
  const square = (/** @type {number} */ at) => `M${at % SIZE} ${Math.floor(at / SIZE)}h1v1h-1z`;
  const d = [...modules].flatMap(([at, dark]) => (dark ? square(at) : [])).join("");
  const viewBox = [-QUIET_ZONE, -QUIET_ZONE, SIZE + 2 * QUIET_ZONE, SIZE + 2 * QUIET_ZONE].join(
    " ",
  );
  return h("svg.qr", { viewBox, role: "img", "aria-label": label }, h("path", { d }));
}

/** The byte mode's marker, the length and the text, shifted by the marker's four bits.
 * @param {Uint8Array} text */
function padded(text) {
  const capacity = BLOCKS.count * BLOCKS.data;
  const fields = [0b0100, text.length, ...text];
  if (fields.length > capacity) return undefined;
  const data = fields.map((byte, index) => ((byte << 4) | ((fields[index + 1] ?? 0) >> 4)) & 0xff);
  while (data.length < capacity) data.push((data.length - fields.length) % 2 ? 0x11 : 0xec);
  return data;
}

/** @param {number[]} data */
function codewords(data) {
  const blocks = [data.slice(0, BLOCKS.data), data.slice(BLOCKS.data)];
  /** @param {number[][]} lists */
  const interleave = ([a = [], b = []]) => a.flatMap((byte, index) => [byte, b[index] ?? 0]);
  return [...interleave(blocks), ...interleave(blocks.map(parity))];
}

/** The Reed-Solomon remainder. @param {number[]} block */
function parity(block) {
  let generator = [1];
  for (let root = 1; generator.length <= BLOCKS.parity; root = multiply(root, 2)) {
    const last = generator;
    generator = [...last, 0].map((term, index) => term ^ multiply(last[index - 1] ?? 0, root));
  }
  return block.reduce(
    ([head = 0, ...tail], byte) =>
      [...tail, 0].map((term, index) => term ^ multiply(generator[index + 1] ?? 0, head ^ byte)),
    /** @type {number[]} */ (Array(BLOCKS.parity).fill(0)),
  );
}

/** In GF(256). @param {number} a @param {number} b */
function multiply(a, b) {
  let product = 0;
  for (let bit = 7; bit >= 0; bit--) {
    product = (product << 1) ^ ((product >> 7) * 0x11d) ^ (((b >> bit) & 1) * a);
  }
  return product;
}

/** Whether each module is dark, by `y * SIZE + x`. @typedef {Map<number, boolean>} Modules */

function fixedPatterns() {
  /** @type {Modules} */
  const modules = new Map();
  /** @param {number} x @param {number} y @param {boolean} dark */
  const put = (x, y, dark) =>
    Math.min(x, y) >= 0 && Math.max(x, y) < SIZE && modules.set(y * SIZE + x, dark);
  /** Concentric squares. @param {number} x @param {number} y @param {number[]} rings */
  const target = (x, y, rings) => {
    for (let dx = 1 - rings.length; dx < rings.length; dx++) {
      for (let dy = 1 - rings.length; dy < rings.length; dy++) {
        put(x + dx, y + dy, rings[Math.max(Math.abs(dx), Math.abs(dy))] === 1);
      }
    }
  };

  for (let at = 0; at < SIZE; at++) {
    put(at, 6, at % 2 === 0);
    put(6, at, at % 2 === 0);
  }
  const finder = [1, 1, 0, 1, 0];
  target(3, 3, finder);
  target(SIZE - 4, 3, finder);
  target(3, SIZE - 4, finder);
  target(SIZE - 7, SIZE - 7, [1, 0, 1]);
  for (let bit = 0; bit < 15; bit++) {
    const dark = ((FORMAT >> bit) & 1) === 1;
    put(8, bit < 6 ? bit : bit < 8 ? bit + 1 : SIZE - 15 + bit, dark);
    put(bit < 8 ? SIZE - 1 - bit : bit === 8 ? 7 : 14 - bit, 8, dark);
  }
  put(8, SIZE - 8, true);
  return modules;
}

/** Lays the bits out in strips two modules wide, up and down from the right.
 * @param {Modules} modules @param {number[]} bytes */
function fill(modules, bytes) {
  let bit = 0;
  for (let right = SIZE - 1, up = true; right > 0; right -= right === 8 ? 3 : 2, up = !up) {
    for (let step = 0; step < 2 * SIZE; step++) {
      const x = right - (step % 2);
      const y = up ? SIZE - 1 - (step >> 1) : step >> 1;
      if (modules.has(y * SIZE + x)) continue;
      const set = (((bytes[bit >> 3] ?? 0) << (bit++ % 8)) & 0x80) !== 0;
      modules.set(y * SIZE + x, set !== ((x + y) % 2 === 0));
    }
  }
}
