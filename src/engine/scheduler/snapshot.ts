// The scheduler as JSON, for a roll-over.
import { isObject, type Json, type JsonObject } from '../../plan/json.js';
import { hasChange } from './changes.js';
import { reindex } from './nodes.js';
import { pathOf } from './rules.js';
import { emptyIndex, type Facts, type Node, type Scheduler } from './state.js';

/** Format 1, which had no number, holds every node whole. */
export const SNAPSHOT_FORMAT = 2;

/** A node as it differs from the one at the position `like`. */
interface Variant {
  like: number;
  patch: JsonObject;
}

export interface Snapshot extends Facts {
  format?: number;
  nodes: (Node | Variant)[];
  capacities: [string, number][];
  openings: [string, number][];
}

/** A patch holds the fields that differ, and under this key those that are gone. */
const GONE = '-';

/** Fields that hold users' values, in which any key can occur, are replaced whole. */
const PATCHED = new Set(['spec', 'origin', 'item', 'wait', 'gate', 'request', 'group']);

function difference(base: JsonObject, value: JsonObject): JsonObject {
  const patch: JsonObject = {};
  for (const [key, field] of Object.entries(value)) {
    const old = base[key];
    if (field === old || JSON.stringify(field) === JSON.stringify(old)) continue;
    patch[key] = PATCHED.has(key) && isObject(old) && isObject(field) ? difference(old, field) : field;
  }
  const gone = Object.keys(base).filter((key) => base[key] !== undefined && value[key] === undefined);
  return gone.length > 0 ? { ...patch, [GONE]: gone } : patch;
}

function patched(base: JsonObject, { [GONE]: gone = [], ...patch }: JsonObject): JsonObject {
  const value = { ...base };
  for (const [key, field] of Object.entries(patch)) {
    const old = base[key];
    value[key] = PATCHED.has(key) && isObject(old) && isObject(field) ? patched(old, field) : field;
  }
  for (const key of gone as string[]) delete value[key];
  return value;
}

const asJson = (node: Node | Variant | undefined): JsonObject => node as unknown as JsonObject;

/** Ten thousand items that wait at gates are nearly alike, and written out whole would fill a history. */
function compacted(nodes: Node[]): Snapshot['nodes'] {
  const latest = new Map<string, number>();
  return nodes.map((node, at) => {
    const path = pathOf(node.spec.id);
    const like = latest.get(path);
    latest.set(path, at);
    return like === undefined ? node : { like, patch: difference(asJson(nodes[like]), asJson(node)) };
  });
}

function expanded(stored: Snapshot['nodes']): Node[] {
  const nodes: Node[] = [];
  for (const each of stored) {
    const whole: Json = 'like' in each ? patched(asJson(nodes[each.like]), each.patch) : asJson(each);
    // A copy, since the scheduler changes nodes in place and these share their parts.
    nodes.push('like' in each ? JSON.parse(JSON.stringify(whole)) : each);
  }
  return nodes;
}

export function snapshot(s: Scheduler): Snapshot {
  const { index: _index, nodes, capacities, openings, ...facts } = s;
  const whole = { ...facts, nodes: [...nodes.values()], capacities: [...capacities], openings: [...openings] };
  return hasChange(s, 'many-gates') ? { ...whole, format: SNAPSHOT_FORMAT, nodes: compacted(whole.nodes) } : whole;
}

export function restore({ format: _format, nodes, capacities, openings, ...facts }: Snapshot): Scheduler {
  const s: Scheduler = {
    ...facts,
    nodes: new Map(expanded(nodes).map((node) => [node.spec.id, node])),
    capacities: new Map(capacities),
    openings: new Map(openings),
    index: emptyIndex(facts.policy),
  };
  reindex(s);
  return s;
}
