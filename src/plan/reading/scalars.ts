const PLAINLY_A_NUMBER = /^-?(?:0?\.0*[1-9]\d{0,14}(?<!0)|\d+\.|\d\d?(?:\.\d+)?e[-+]?\d+)$/i;

/** An unquoted scalar whose value would print differently: `01`, `1.10`, `True`. The schema decides which is meant. */
export class Spelled {
  constructor(
    readonly text: string,
    readonly value: number | boolean,
  ) {}

  /** As a number it would lose digits, or zeros that were put there on purpose. */
  get lossy(): boolean {
    if (typeof this.value === 'boolean') return false;
    const tooLong = /^(?:[-+]?\d+|0[xo]\w+)$/.test(this.text) && !Number.isSafeInteger(this.value);
    return tooLong || /^0\d+$/.test(this.text) || !Number.isFinite(this.value);
  }

  /** It may be a version, a phone number or a hash, which would not be the same as a number. */
  get doubtful(): boolean {
    return typeof this.value === 'number' && !PLAINLY_A_NUMBER.test(this.text);
  }
}

const NUMBER = /^(?:[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?|0x[\da-fA-F]+|0o[0-7]+)$/;
const WORDS = new Map<string, unknown>([
  ...['', '~', 'null', 'Null', 'NULL'].map((text) => [text, null] as const),
  ['true', true],
  ['false', false],
  ...['True', 'TRUE'].map((text) => [text, new Spelled(text, true)] as const),
  ...['False', 'FALSE'].map((text) => [text, new Spelled(text, false)] as const),
]);

export function readNumber(text: string): number | Spelled {
  const value = Number(text);
  return String(value) === text ? value : new Spelled(text, value);
}

/** An unquoted scalar, by YAML 1.2's core schema. `.inf` and `.nan` stay text, since JSON cannot hold them. */
export function readPlain(text: string): unknown {
  if (text.length <= 5 && WORDS.has(text)) return WORDS.get(text);
  return text.charCodeAt(0) <= 57 && NUMBER.test(text) ? readNumber(text) : text;
}

/** `1.000` and `1,000` are left unread: each is a thousand in one country and one in another. */
export function numberIn(text: string): number | undefined {
  const digits = text.trim().replace(/(?<=\d)_(?=\d)/g, '');
  return NUMBER.test(digits) && !/^[1-9]\d{0,2}\.000$/.test(digits) ? Number(digits) : undefined;
}

export function booleanIn(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  if (word === 'true' || word === 'yes' || word === 'on') return true;
  return word === 'false' || word === 'no' || word === 'off' ? false : undefined;
}
