// What the Web UI and `list` show of a run.
import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { countQuestions, countsOf, findGate, hasChange, stateOf, waitingIn } from '../src/engine/scheduler/index.js';
import { clip } from '../src/plan/json.js';
import { headOfData } from '../src/contract/head.js';
import { consoleLink } from '../src/contract/links.js';
import type { RunMemo, RunState, Waiting } from '../src/contract/status.js';
import { escapeMarkdown, inlineCode } from '../src/text/escape-markdown.js';
import { thousands, usd } from '../src/text/format.js';
import type { Run } from './run.js';

const STATE = defineSearchAttributeKey('PlanwrightState', 'KEYWORD');
const WAITING = defineSearchAttributeKey('PlanwrightWaiting', 'INT');
const SHOWN_GATES = 10;
const SPEND_STEPS = 20;

function signalsFor({ taskId, reason, gate, options, approvers, budgetUsd }: Waiting): [string, object][] {
  if (reason === 'retry-at') return [];
  if (reason === 'budget') return [['budget', { budgetUsd }]];
  if (gate === undefined) return ['retry', 'done', 'skip'].map((action) => ['resolve', { taskId, action }]);
  const answer = { taskId, gate, by: approvers?.[0] ?? 'your name' };
  return [
    ['approve', { ...answer, data: options?.[0] }],
    ['reject', { ...answer, comment: 'why' }],
  ];
}

function linkTo({ facts }: Run, text: string, taskId?: string): string | undefined {
  const url = facts.settings?.consoleUrl;
  return url && `[${text}](<${consoleLink(url, workflowInfo().workflowId, taskId)}>)`;
}

function dataLines(run: Run, { taskId, data, edit }: Waiting): string | undefined {
  if (!data) return undefined;
  // The head was taken before any edit.
  const kept = edit ? undefined : findGate(run.scheduler, taskId)?.request.head;
  const { lines = [], total = 0 } = ('value' in data ? headOfData(data.value) : kept) ?? {};
  const size = 'blob' in data ? `${thousands(data.bytes)} bytes, which \`planwright status\` shows` : '';
  const more = total > lines.length ? [`and ${thousands(total - lines.length)} more`] : [];
  return [`Data: ${size}`, ...lines.map(inlineCode), ...more].join('\n  - ');
}

function describe(run: Run, waiting: Waiting): string[] {
  const { taskId, reason, message, options, approvers, votes = [], quorum, until } = waiting;
  const facts = [
    reason !== 'retry-at' && linkTo(run, 'Answer in the console', taskId),
    options && `Options: ${options.map(inlineCode).join(', ')}`,
    approvers && `Approvers: ${escapeMarkdown(approvers.join(', '))}`,
    quorum !== undefined && `Approvals: ${votes.length} of ${quorum} ${escapeMarkdown(votes.join(', '))}`,
    until && `${reason === 'retry-at' ? 'Next attempt' : 'Expires'}: ${until}`,
    ...signalsFor(waiting).map(([name, input]) => `Signal **${name}** with ${inlineCode(JSON.stringify(input))}`),
    dataLines(run, waiting),
  ];
  return [
    `### ${escapeMarkdown(taskId)} (${reason})`,
    escapeMarkdown(clip(message ?? '', 500)),
    facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join('\n'),
  ];
}

function detailsOf(run: Run, state: RunState, waiting: Waiting[]): string {
  const { spentUsd, budgetUsd, error } = run.scheduler;
  const counts = Object.entries(countsOf(run.scheduler)).flatMap(([status, count]) =>
    count > 0 ? `${thousands(count)} ${status}` : [],
  );
  return [
    `**${state}**${counts.length > 0 ? `: ${counts.join(', ')}` : ''}. ${escapeMarkdown(`Spent ${usd(spentUsd)} of ${usd(budgetUsd)}.`)}`,
    linkTo(run, 'Open this run in the console') ?? '`planwright open` shows this run in the console.',
    escapeMarkdown(error?.message ?? run.activity ?? ''),
    waiting.some(({ reason }) => reason !== 'retry-at')
      ? 'To answer here, choose More Actions, then Send a Signal.'
      : '',
    ...waiting.slice(0, SHOWN_GATES).flatMap((one) => describe(run, one)),
    waiting.length > SHOWN_GATES ? 'More are waiting: see the `status` query.' : '',
  ]
    .filter(Boolean)
    .join('\n\n');
}

export class Display {
  #listed: string | undefined;

  constructor(private readonly run: Run) {}

  /** Details cost nothing. The memo and search attributes are history events, so they follow only what `list` shows. */
  update(final?: RunState): void {
    const { run } = this;
    const waiting = waitingIn(run.scheduler);
    const state = final ?? stateOf(run.scheduler, waiting);
    // The last word comes once the outputs are known.
    if (!final && run.scheduler.finished) return;
    setCurrentDetails(detailsOf(run, state, waiting));
    const { scheduler } = run;
    const isFull = hasChange(scheduler, 'many-gates');
    const people = isFull ? countQuestions(scheduler) : waiting.filter(({ reason }) => reason !== 'retry-at').length;
    // Spend is exact whenever the run is at rest, and meanwhile moves in steps.
    const isAtRest = state === 'waiting' || state === 'paused';
    const spend = isAtRest ? scheduler.spentUsd : Math.floor((SPEND_STEPS * scheduler.spentUsd) / scheduler.budgetUsd);
    const listed = `${state} ${people} ${spend}`;
    const isSame = isFull ? listed === this.#listed : this.#listed?.startsWith(`${state} ${people} `);
    if (isSame || (!run.facts.settings && !final)) return;
    this.#listed = listed;
    const planwright: RunMemo = {
      goal: clip(run.facts.goal, 200),
      state,
      spentUsd: run.scheduler.spentUsd,
      waiting: people,
      startedAt: new Date(run.facts.createdAt).toISOString(),
    };
    upsertMemo({ planwright });
    if (!run.facts.settings?.searchAttributes) return;
    upsertSearchAttributes([
      { key: STATE, value: state },
      { key: WAITING, value: people },
    ]);
  }
}
