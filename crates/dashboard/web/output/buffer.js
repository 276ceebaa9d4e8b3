// Lines of output, kept in the chunks in which they arrived. A million lines are then a few dozen
// strings and arrays of offsets, which cost the garbage collector nothing.

/**
 * @typedef {object} Chunk
 * @property {string} text Whole lines, each ending in a newline.
 * @property {Uint32Array} starts Where each line starts, and where the last one ends.
 * @property {number} row The row of its first line.
 * @property {number | undefined} number The number of its first line, unless it is a remark.
 */

export class LineBuffer {
  /** @type {Chunk[]} */
  chunks = [];
  rows = 0;

  /** @param {string} text @param {number} [number] */
  append(text, number) {
    const starts = [0];
    for (let end = text.indexOf("\n"); end !== -1; end = text.indexOf("\n", end + 1)) {
      starts.push(end + 1);
    }
    if (starts.length === 1) return;
    this.chunks.push({ text, starts: Uint32Array.from(starts), row: this.rows, number });
    this.rows += starts.length - 1;
  }

  /** @param {number} row From 0 to below `rows`. */
  line(row) {
    let [low, high] = [0, this.chunks.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (/** @type {Chunk} */ (this.chunks[middle]).row <= row) low = middle;
      else high = middle - 1;
    }
    const chunk = /** @type {Chunk} */ (this.chunks[low]);
    const index = row - chunk.row;
    return {
      text: chunk.text.slice(chunk.starts[index], (chunk.starts[index + 1] ?? 0) - 1),
      number: chunk.number === undefined ? undefined : chunk.number + index,
    };
  }
}
