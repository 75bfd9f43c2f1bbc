// The data behind the details panel. It is all text, which the page's script shows as text.
import { asText, clip, isObject, type Json } from '../../../plan/json.js';
import type { TaskStatus } from '../../../plan/statuses.js';
import type { TaskRecord } from '../../../contract/status.js';
import type { Stored } from '../../../contract/stored.js';
import { describeStep } from '../../describe.js';
import { plain, plural, seconds, usd } from '../../../text/format.js';
import type { Picture } from '../fold.js';
import type { GraphView, Shown, Span } from '../view.js';

type Field = [label: string, text: string];

interface Detail {
  id: string;
  box: number;
  status?: TaskStatus;
  /** The task that expanded into it. */
  of?: string;
  after?: string[];
  fields: Field[];
}

export interface PageData {
  boxes: { title: string; size: number }[];
  tasks: Detail[];
}

/** So that the page of a huge run still opens. Tasks that went wrong are kept whatever the count. */
const MOST_DETAILS = 20_000;
const TEXT_BUDGET = 4_000_000;

/** An object's own texts keep their line breaks. */
function pretty(value: Json | undefined): string {
  if (!isObject(value)) return asText(value);
  const lines = Object.entries(value).map(([key, one]) => `${key}: ${asText(one).trimEnd().replaceAll('\n', '\n  ')}`);
  return lines.join('\n');
}

function stored(value: Stored | undefined): string | undefined {
  if (value === undefined) return undefined;
  return 'value' in value
    ? pretty(value.value)
    : `${plural(value.bytes, 'byte')} in the store; "planwright show" prints them.`;
}

function recordFields(record: TaskRecord | undefined): [string, string | false | undefined][] {
  if (!record) return [];
  const { attempts, reason, errors, inputs, output } = record;
  return [
    ['Attempts', attempts > 1 && String(attempts)],
    ['Reason', reason],
    ['Errors', errors?.map((one) => one.message).join('\n')],
    ['Evaluated inputs', stored(inputs)],
    ['Output', stored(output)],
  ];
}

function taskFields(shown: Shown): [string, string | false | undefined][] {
  const { task, record, planned, actual } = shown;
  const took = (span: Span): string => `${seconds(span.end - span.start)}, from ${seconds(span.start)}`;
  const traits = [task.type, shown.writes && 'writes outside', shown.critical && 'on the critical path'];
  return [
    ['About', [task.name, task.description].filter(Boolean).join('\n')],
    ['Type', traits.filter(Boolean).join(', ')],
    ['Does', describeStep(task)],
    ['Gate', shown.gate],
    ['When', pretty(task.when)],
    ['For each', pretty(task.forEach)],
    ['Estimate', planned && `${took(planned)}; ${usd(shown.expectedUsd)}`],
    ['Actual', actual && `${took(actual)}; ${usd(shown.spentUsd)}`],
    ...recordFields(record),
    ['Inputs', record?.inputs === undefined && pretty(task.inputs)],
  ];
}

export function pageData({ plan, records = [] }: GraphView, { boxes }: Picture): PageData {
  const count = Math.max(plan.tasks.length, records.length);
  const longest = Math.min(4000, Math.max(200, Math.floor(TEXT_BUDGET / count / 3)));
  const fields = (all: [string, string | false | undefined][]): Field[] =>
    all.flatMap(([label, text]): Field[] => (text ? [[label, plain(clip(text, longest))]] : []));
  const tasks: Detail[] = [];
  boxes.forEach(({ members }, box) => {
    let room = count <= MOST_DETAILS ? Infinity : MOST_DETAILS / boxes.length;
    const fits = (status?: TaskStatus): boolean =>
      room-- > 0 ||
      ((status === 'failed' || status === 'unknown' || status === 'waiting') && tasks.length < 2 * MOST_DETAILS);
    for (const shown of members) {
      const { task, status, children } = shown;
      if (!fits(status)) continue;
      tasks.push({
        id: task.taskId,
        box,
        status,
        after: task.dependsOn?.slice(0, MOST_DETAILS),
        fields: fields(taskFields(shown)),
      });
      for (const child of children) {
        if (!fits(child.status)) continue;
        const cost = child.costUsd ? usd(child.costUsd) : undefined;
        tasks.push({
          id: child.taskId,
          box,
          status: child.status,
          of: task.taskId,
          fields: fields([['Cost', cost], ...recordFields(child)]),
        });
      }
    }
  });
  return { boxes: boxes.map(({ title, members }) => ({ title: plain(title), size: members.length })), tasks };
}
