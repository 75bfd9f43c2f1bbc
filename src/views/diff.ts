import type { Catalog } from '../engine/catalog.js';
import { DEFAULTS } from '../plan/defaults.js';
import { diffPlans } from '../plan/diff.js';
import { asText, canonical, isObject, type Json, type JsonObject, own } from '../plan/json.js';
import type { Plan, Task } from '../plan/schema.js';
import { asPublished, describeContainment, describeStep } from './describe.js';
import { fit, painter, paragraphs, type ViewOptions, widthOf } from './style.js';
import { andMore, oneLine, seconds, thousands, usd } from '../text/format.js';

export interface FieldChange {
  /** Such as `inputs.url`. */
  field: string;
  before?: Json;
  after?: Json;
}

const MOST_SHOWN = 60;

export function settingsOf({ goal, inputs, constraints, resources, execution, retry, outputs }: Plan): object {
  const budgetUsd = constraints?.budgetUsd ?? DEFAULTS.budgetUsd;
  return { goal, inputs, constraints: { ...constraints, budgetUsd }, resources, execution, retry, outputs };
}

export function changedFields(before: object, after: object, prefix = ''): FieldChange[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) => {
    const [was, is] = [own(before as JsonObject, key), own(after as JsonObject, key)];
    if (canonical(was) === canonical(is) || prefix + key === 'status') return [];
    if (isObject(was) && isObject(is)) return changedFields(was, is, `${prefix}${key}.`);
    return [{ field: prefix + key, before: was, after: is }];
  });
}

/** Long values are shown from just before the point where they part. */
export function changeLine({ field, before, after }: FieldChange, room: number): string {
  const [was = '', is = ''] = [before, after].map((value) => (value === undefined ? '(none)' : asText(value)));
  let shared = 0;
  while (shared < was.length && was[shared] === is[shared]) shared++;
  const from = Math.max(was.length, is.length) > room && shared > 16 ? shared - 12 : 0;
  const part = (text: string): string => (from > 0 ? '…' : '') + fit(text.slice(from), room);
  return `${fit(field, 60)}: ${part(was)} → ${part(is)}`;
}

function movement(before: number, after: number, format: (value: number) => string): string {
  if (format(before) === format(after)) return `${format(after)} (no change)`;
  return `${format(before)} → ${format(after)} (${after > before ? '+' : '-'}${format(Math.abs(after - before))})`;
}

/** Empty unless both plans carry an estimate. */
export function estimateChanges({ estimate: before }: Plan, { estimate: after }: Plan): string[] {
  if (!before || !after) return [];
  const cost = (key: 'expected' | 'max'): string => movement(before.costUsd[key], after.costUsd[key], usd);
  return [
    `Cost: ${cost('expected')} expected, ${cost('max')} at most.`,
    `Time: ${movement(before.seconds.expected, after.seconds.expected, seconds)} expected.`,
  ];
}

export function countChanges({ kept, added, changed, removed }: ReturnType<typeof diffPlans>): string {
  return Object.entries({ kept, added, changed, removed })
    .map(([name, ids]) => `${thousands(ids.length)} ${name}`)
    .join(', ');
}

/** With a `catalog`, new and changed programs are marked as contained or not. */
export function renderDiff(before: Plan, after: Plan, options: ViewOptions & { catalog?: Catalog } = {}): string {
  const paint = painter(options);
  const width = widthOf(options);
  const diff = diffPlans(before, after);
  const { added, changed, removed } = diff;
  const [was, is] = [before, after].map((plan) => new Map(plan.tasks.map((task) => [task.taskId, task])));
  const summary = (task: Task): string =>
    `  ${paint.dim(oneLine(task.type))}  ${fit(describeStep(task), width - 20 - task.taskId.length)}`;
  const containment = (id: string): string[] => {
    const note = options.catalog && describeContainment(is!.get(id)!, asPublished(options.catalog, after));
    return note ? [`      ${paint.dim(note)}`] : [];
  };
  const change = (one: FieldChange): string => changeLine(one, Math.floor((width - 24) / 2));
  const listed = (ids: string[], lines: (id: string) => string[]): string[] => [
    ...ids.slice(0, MOST_SHOWN).flatMap(lines),
    ...andMore(ids.length - MOST_SHOWN, '    '),
  ];
  const [from, to] = [before.metadata?.version, after.metadata?.version];
  return paragraphs(
    [
      ...(from !== to && from && to ? [paint.bold(`Version ${from} → version ${to}`)] : []),
      ...(after.metadata?.reason ? [`Revised because: ${fit(after.metadata.reason, 500)}`] : []),
    ],
    [
      ...listed(removed, (id) => [paint.red(`  - ${oneLine(id)}`) + summary(was!.get(id)!)]),
      ...listed(added, (id) => [paint.green(`  + ${oneLine(id)}`) + summary(is!.get(id)!), ...containment(id)]),
      ...listed(changed, (id) => [
        paint.yellow(`  ~ ${oneLine(id)}`),
        ...changedFields(was!.get(id)!, is!.get(id)!).map((one) => `      ${change(one)}`),
        ...containment(id),
      ]),
    ],
    changedFields(settingsOf(before), settingsOf(after)).map((one) => `  ${paint.yellow('~')} plan ${change(one)}`),
    [paint.bold(`${countChanges(diff)}.`), ...estimateChanges(before, after)],
  );
}
