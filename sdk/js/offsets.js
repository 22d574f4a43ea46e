// Converts indexes into a string to the UTF-8 offsets that the host takes.

/**
 * Maps each index to its offset, in one pass over the text.
 * @param {string} text
 * @param {number[]} indexes
 * @returns {Map<number, number>}
 */
export function toBytes(text, indexes) {
  const offsets = new Map();
  const encoder = new TextEncoder();
  let previous = 0;
  let total = 0;
  for (const index of indexes.toSorted((a, b) => a - b)) {
    if (!Number.isInteger(index) || index < 0 || index > text.length) {
      throw new RangeError(`offset ${index} is outside a text of length ${text.length}`);
    }
    if ((text.codePointAt(index - 1) ?? 0) > 0xffff) {
      throw new RangeError(`offset ${index} is inside a character; give the pattern the u flag`);
    }
    total += encoder.encode(text.slice(previous, index)).length;
    offsets.set(index, total);
    previous = index;
  }
  return offsets;
}
