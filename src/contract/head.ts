// The start of a gate's data, as Temporal's Web UI shows it.
import { asText, clip, isObject, type Json } from '../plan/json.js';

export interface Head {
  lines: string[];
  /** How many rows, or fields, there are in all. */
  total: number;
}

const LINES = 5;
const LONGEST_LINE = 200;

export function headOfData(data: Json): Head {
  if (!Array.isArray(data) && !isObject(data)) return { lines: [clip(asText(data), LONGEST_LINE)], total: 1 };
  const parts = Array.isArray(data) ? data : Object.entries(data).map(([key, value]) => ({ [key]: value }));
  return { lines: parts.slice(0, LINES).map((part) => clip(asText(part), LONGEST_LINE)), total: parts.length };
}
