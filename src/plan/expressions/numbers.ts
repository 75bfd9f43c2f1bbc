// Arithmetic and order that round no integer, however long.
import { integerOf, isLong } from '../long-integer.js';
import { fail, isNumeric, list, type Meter, number, text } from './values.js';

type Exact = number | bigint;

function isNumber(value: unknown): boolean {
  return isNumeric(value) || isLong(value);
}

export function exact(value: unknown, meter: Meter): Exact {
  if (!isLong(value)) return typeof value === 'bigint' ? value : number(value);
  // Converting and multiplying take more than linear time.
  meter.charge((value.digits.length / 16) ** 2);
  return BigInt(value.digits);
}

function isBeyondDouble(value: unknown): boolean {
  return isLong(value) || (typeof value === 'bigint' && !Number.isSafeInteger(Number(value)));
}

/** Two of CEL's own integers are left to CEL, which holds them to 64 bits. */
export function isLongArithmetic(a: unknown, b: unknown): boolean {
  if (typeof a === 'bigint' && typeof b === 'bigint') return false;
  return isNumber(a) && isNumber(b) && (isBeyondDouble(a) || isBeyondDouble(b));
}

const COMPARISONS: Record<string, (a: Exact, b: Exact) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

const ARITHMETIC: Record<string, { whole?: (a: bigint, b: bigint) => bigint; double(a: number, b: number): number }> = {
  '+': { whole: (a, b) => a + b, double: (a, b) => a + b },
  '-': { whole: (a, b) => a - b, double: (a, b) => a - b },
  '*': { whole: (a, b) => a * b, double: (a, b) => a * b },
  '%': { whole: (a, b) => (b === 0n ? fail('modulo by zero') : a % b), double: (a, b) => a % b },
  '/': { double: (a, b) => a / b },
};

function isWhole(value: Exact): boolean {
  return typeof value === 'bigint' || Number.isSafeInteger(value);
}

/** Exact between whole numbers. Division gives a double, as it does for any number from data. */
export function applyToLongs(operator: string, left: unknown, right: unknown, meter: Meter): unknown {
  const [a, b] = [exact(left, meter), exact(right, meter)];
  const comparison = COMPARISONS[operator];
  if (comparison) return comparison(a, b);
  const operation = ARITHMETIC[operator] ?? fail(`"${operator}" cannot be applied to two numbers`);
  if (operation.whole && isWhole(a) && isWhole(b)) return integerOf(operation.whole(BigInt(a), BigInt(b)));
  return operation.double(Number(a), Number(b));
}

export function sum(meter: Meter, values: unknown): unknown {
  const terms = list(values).map((value) => exact(value, meter));
  const rounded = terms.reduce((total: number, term) => total + Number(term), 0);
  const mayRound = !Number.isSafeInteger(rounded) || terms.some(isBeyondDouble);
  if (!mayRound || !terms.every(isWhole)) return rounded;
  const longest = terms.reduce((most: number, term) => Math.max(most, String(term).length), 0);
  meter.chargeText(longest * terms.length);
  return integerOf(terms.reduce((total: bigint, term) => total + BigInt(term), 0n));
}

/** Numbers by size, and text by its code units. */
export function sorted(meter: Meter, values: unknown): unknown[] {
  const hasText = list(values).some((value) => typeof value === 'string');
  const keyOf = (value: unknown): Exact | string => (hasText ? text(value) : exact(value, meter));
  return list(values).toSorted((left, right) => {
    meter.charge(1);
    meter.chargeSize(left);
    const [a, b] = [keyOf(left), keyOf(right)];
    return Number(a > b) - Number(a < b);
  });
}
