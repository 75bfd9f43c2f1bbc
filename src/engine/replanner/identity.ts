// Describes items and writes by what they are, so that they are known again under other ids and in other places.
import { sha256 } from '../../plan/hash.js';
import { asText, canonical, clip, isObject, type Json, type JsonObject } from '../../plan/json.js';
import type { Step } from '../../plan/schema.js';
import type { ItemIdentity, Write } from '../../contract/record.js';

const MARKS = 8;
/** Enough of an item's values to hold the one that identified it in another version. */
const ITEM_MARKS = 32;
const LABEL_LENGTH = 100;

/** Inputs that say how an answer is judged, and are not sent. */
const UNSENT = new Set(['okStatuses', 'okExitCodes']);
/** Inputs that say where a request goes. */
const ADDRESS = new Set(['url', 'method', 'headers', 'connection', 'workflowType', 'taskQueue', 'cwd']);

const digest = (text: string): string => sha256(text).slice(0, 16);
const isScalar = (value: Json | undefined): boolean => !isObject(value) && !Array.isArray(value);
const hashOf = (value: Json): string => digest(isScalar(value) ? asText(value) : canonical(value));

function without(inputs: JsonObject, names: Set<string>): JsonObject {
  return Object.fromEntries(Object.entries(inputs).filter(([name]) => !names.has(name)));
}

/** Hashes of the first texts and numbers within a value. */
function marksIn(value: Json, most = MARKS): string[] {
  const marks: string[] = [];
  const parts = [value];
  for (const part of parts) {
    if (marks.length >= most) break;
    if (!isScalar(part)) parts.push(...Object.values(part as JsonObject).slice(0, most));
    else if (part !== null && part !== '' && typeof part !== 'boolean') marks.push(hashOf(part));
  }
  return marks;
}

/** A field that no two items share: one called an id if there is one, and else text before numbers. */
function tellingField(items: Json[]): string | undefined {
  const [first] = items;
  if (!isObject(first) || !items.every(isObject)) return undefined;
  const rank = (name: string): number =>
    2 * Number(/(^|_)id$|I[dD]$/.test(name)) + Number(typeof first[name] === 'string');
  const isTelling = (name: string): boolean =>
    items.every((item) => item[name] !== undefined && isScalar(item[name])) &&
    new Set(items.map((item) => asText(item[name]))).size === items.length;
  return Object.keys(first)
    .toSorted((a, b) => rank(b) - rank(a))
    .find(isTelling);
}

/** An item, with what a comparison needs of the list that it stands in now. */
export interface ListedItem {
  identity: ItemIdentity;
  label: string;
  /** The keys of all the items in its list. */
  listed: ReadonlySet<string>;
  /** Hashes of the values within it. */
  marks: string[];
  within?: ListedItem;
}

export interface ItemList {
  at(index: number, within?: ListedItem): ListedItem;
}

/** `given` is what `itemKey` gave for each item. Equal items are told apart by their order. */
export function identifyItems(items: Json[], given?: Json[], itemKey?: Json): ItemList {
  const values = given ?? items;
  const field = tellingField(values);
  const by = given ? hashOf([itemKey ?? null]) : field && hashOf(field);
  const seen = new Map<string, number>();
  const keys = values.map((value) => {
    const hash = hashOf(value);
    const before = seen.get(hash) ?? 0;
    seen.set(hash, before + 1);
    return before === 0 ? hash : `${hash}#${before}`;
  });
  const listed = new Set(keys);
  return {
    at(index, within) {
      const [value = null, item = null] = [values[index], items[index]];
      const telling = field !== undefined && isObject(value) ? (value[field] ?? null) : undefined;
      const mark = telling === undefined ? undefined : hashOf(telling);
      const marks = marksIn(item, ITEM_MARKS);
      const isOwnKey = !given && isScalar(item);
      const first = mark === undefined && !isOwnKey ? marks.slice(0, MARKS) : undefined;
      const identity = { key: keys[index] ?? '', mark, by, values: first, within: within?.identity };
      return { identity, label: clip(asText(telling ?? value), LABEL_LENGTH), listed, marks, within };
    },
  };
}

type Call = Partial<Pick<Step, 'type' | 'tool' | 'agent'>>;

/** Without its query and credentials, which are data and not a place. */
function addressOf(url: string): string {
  return URL.canParse(url) ? new URL(url).origin + new URL(url).pathname : url;
}

function targetOf({ type, tool, agent }: Call, inputs: JsonObject): string {
  const { url, method = 'GET', connection, workflowType, command } = inputs;
  if (tool !== undefined) return tool;
  if (typeof url === 'string') return `${asText(method).toUpperCase()} ${addressOf(url)}`;
  const name = agent ?? connection ?? workflowType ?? (Array.isArray(command) ? command[0] : undefined);
  return [type, name]
    .filter((part) => part !== undefined)
    .map(asText)
    .join(' ');
}

/** What a request sends. A body alone is itself, so that it is the same when it becomes a tool's arguments. */
function payloadOf({ tool }: Call, inputs: JsonObject): Json | undefined {
  const rest = tool === undefined ? without(inputs, ADDRESS) : inputs;
  const names = Object.keys(rest);
  if (names.length === 0) return undefined;
  return names.length === 1 && names[0] === 'body' ? rest['body'] : rest;
}

export function sentInputs({ tool }: Call, inputs: JsonObject = {}): JsonObject {
  return tool === undefined ? without(inputs, UNSENT) : inputs;
}

export type WriteTraits = Pick<Write, 'target' | 'request' | 'likeness'>;

/** `shown` are the evaluated inputs, with no secret in them. */
export function describeWrite(call: Call, shown: JsonObject, item?: ItemIdentity): WriteTraits {
  const inputs = sentInputs(call, shown);
  const payload = payloadOf(call, inputs);
  const target = clip(targetOf(call, inputs), 300);
  const idsInPath = target.split('/').filter((part, at) => at > 2 && /\d/.test(part) && !/^v[\d.]+$/.test(part));
  return {
    target,
    request: sha256(canonical([call.type, call.tool, call.agent, inputs])).slice(0, 32),
    likeness: {
      item,
      payload: payload === undefined ? undefined : hashOf(payload),
      marks: item ? undefined : [...marksIn(idsInPath), ...marksIn(payload ?? null)],
    },
  };
}

/** What a finished item must have in common with an item of another version. An answer holds only for its question. */
export function itemKind({ type }: Step, question: JsonObject | undefined): string {
  return digest(canonical([type, question]));
}
