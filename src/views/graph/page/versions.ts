import { diffPlans } from '../../../plan/diff.js';
import type { Plan, Task } from '../../../plan/schema.js';
import { describeStep } from '../../describe.js';
import { changedFields, changeLine, countChanges, estimateChanges } from '../../diff.js';
import { fit } from '../../style.js';
import { thousands } from '../../../text/format.js';
import { type Content, type Markup, markup } from '../markup.js';
import type { GraphView } from '../view.js';

const MOST_SHOWN = 100;

function revision(before: Plan, after: Plan, number: number, open: boolean): Markup {
  const diff = diffPlans(before, after);
  const [was, is] = [before, after].map((plan) => new Map(plan.tasks.map((task) => [task.taskId, task]))) as [
    Map<string, Task>,
    Map<string, Task>,
  ];
  const list = (kind: 'removed' | 'added' | 'changed', sign: string, lines: (id: string) => string[]): Content => [
    diff[kind]
      .slice(0, MOST_SHOWN)
      .map(
        (id) =>
          markup`<li class="${kind}"><b>${sign} ${id}</b>${lines(id).map((line) => markup`<span>${line}</span>`)}</li>`,
      ),
    diff[kind].length > MOST_SHOWN &&
      markup`<li class="muted">And ${thousands(diff[kind].length - MOST_SHOWN)} more ${kind}.</li>`,
  ];
  const { version = number, reason } = after.metadata ?? {};
  return markup`<details ${open && 'open'}><summary><b>Version ${version}</b>: ${countChanges(diff)}</summary>${[
    reason !== undefined && markup`<p>${fit(reason, 600)}</p>`,
    markup`<ul class="diff">${[
      list('removed', '−', (id) => [fit(describeStep(was.get(id)!), 200)]),
      list('added', '+', (id) => [fit(describeStep(is.get(id)!), 200)]),
      list('changed', '~', (id) => changedFields(was.get(id)!, is.get(id)!).map((change) => changeLine(change, 100))),
    ]}</ul><p class="muted">${estimateChanges(before, after).join(' ')}</p>`,
  ]}</details>`;
}

/** Each revision against the one before it, the latest first. */
export function versions({ plan, earlier = [] }: GraphView): Content {
  if (earlier.length === 0) return undefined;
  return earlier
    .map((before, at) => revision(before, earlier[at + 1] ?? plan, at + 2, at === earlier.length - 1))
    .toReversed();
}
