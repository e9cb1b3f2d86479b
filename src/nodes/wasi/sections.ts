import { InputError } from '../../support/input-error';

/** Edits the two sections of a module that are about its memory. */

export const MOST_MEBIBYTES = 256;
const MOST_PAGES = MOST_MEBIBYTES * 16;
const HEADER_LENGTH = 8;
const [MEMORY, DATA, DATA_COUNT] = [5, 11, 12];
const [I32_CONST, END] = [0x41, 0x0b];

class Reader {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  /** In LEB128. */
  number(): number {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes.readUInt8(this.at++);
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** Bytes that follow their length. */
  vector(): Buffer {
    const length = this.number();
    if (this.at + length > this.bytes.length) throw new RangeError('it ends too soon');
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }
}

/** In five bytes of LEB128, which need not be the shortest form. */
function padded(number: number): number[] {
  return [0, 7, 14, 21, 28].map((shift) => ((number >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));
}

/** A memory that a module defines can be limited only in the module itself. The memory then fails to grow, as on a full machine. */
function capped(file: string, section: Reader): Buffer {
  const [count, flags, least] = [section.number(), section.number(), section.number()];
  if (count !== 1 || flags > 1)
    throw new InputError(`${file} has a shared, 64-bit or second memory; build it for wasm32, without threads`);
  if (least > MOST_PAGES)
    throw new InputError(`${file} starts with more memory than the ${MOST_MEBIBYTES} MiB that a node may have`);
  const most = Math.min(MOST_PAGES, flags === 1 ? section.number() : MOST_PAGES);
  return Buffer.from([1, 1, ...padded(least), ...padded(most)]);
}

/** Go cuts its data into tens of thousands of segments, to leave out the zeros, and each slows every start. */
function merged(section: Reader): Buffer {
  const segments: { offset: number; data: Buffer }[] = [];
  let [start, end] = [Number.POSITIVE_INFINITY, 0];
  for (let count = section.number(); count > 0; count--) {
    if (section.number() !== 0 || section.number() !== I32_CONST) return section.bytes;
    const [offset, last, data] = [section.number(), section.number(), section.vector()];
    if (last !== END) return section.bytes;
    segments.push({ offset, data });
    [start, end] = [Math.min(start, offset), Math.max(end, offset + data.length)];
  }
  // Wide gaps would cost more than they save.
  if (segments.length < 2 || end - start > 2 * section.bytes.length) return section.bytes;
  const image = Buffer.alloc(end - start);
  for (const { offset, data } of segments) data.copy(image, offset - start);
  return Buffer.concat([Buffer.from([1, 0, I32_CONST, ...padded(start), END, ...padded(image.length)]), image]);
}

/** `file` is for messages. */
export function prepared(file: string, bytes: Buffer): Buffer {
  const module = new Reader(bytes.subarray(HEADER_LENGTH));
  const parts = [bytes.subarray(0, HEADER_LENGTH)];
  // Code that counts the segments also names them.
  let mayMerge = true;
  while (module.at < module.bytes.length) {
    const [id, section] = [module.number(), new Reader(module.vector())];
    mayMerge &&= id !== DATA_COUNT;
    const content = id === MEMORY ? capped(file, section) : id === DATA && mayMerge ? merged(section) : section.bytes;
    parts.push(Buffer.from([id, ...padded(content.length)]), content);
  }
  return Buffer.concat(parts);
}
