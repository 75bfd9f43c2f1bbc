// Asks the person at the terminal whatever a run waits for.
import * as prompts from '@clack/prompts';
import type { Run } from '../operations/runs.js';
import { withData } from '../operations/record.js';
import { parseUsd } from '../src/plan/units.js';
import type { AnswerReceipt, RunStatus, Waiting } from '../src/contract/status.js';
import { canRedo, describeReceipt, renderWaiting, suggestedBudget } from '../src/views/waiting.js';
import { oneLine, usd } from '../src/text/format.js';
import { userName } from './connect.js';
import { say, viewOf } from './output.js';

class Dismissed extends Error {}

/** Another vote, token or attempt makes it another question. */
function keyOf({ taskId, reason, gate, votes, budgetUsd }: Waiting, status: RunStatus): string {
  if (reason === 'budget') return `budget ${status.budgetUsd} ${budgetUsd}`;
  return JSON.stringify([taskId, gate, votes, status.tasks.find((task) => task.taskId === taskId)?.attempts]);
}

export class Questions {
  private readonly asked = new Set<string>();

  constructor(
    private readonly run: Run,
    private readonly onCtrlC: () => void,
  ) {}

  /** Asks until one answer has changed the run, and gives whether one did. */
  async askNext(status: RunStatus): Promise<boolean> {
    for (const waiting of status.waiting) {
      const key = keyOf(waiting, status);
      if (waiting.reason === 'retry-at' || this.asked.has(key)) continue;
      this.asked.add(key);
      if (await this.ask(waiting, key)) return true;
    }
    return false;
  }

  private async ask(waiting: Waiting, key: string): Promise<boolean> {
    const question = await withData(this.run, waiting);
    say(`\n${renderWaiting(this.run.id, question, { ...viewOf(process.stderr), maxDataLines: 5000 })}`);
    const over = new AbortController();
    void this.untilClosed(key, over.signal).then(() => over.abort());
    try {
      const send = await answerTo(this.run, waiting, over.signal);
      over.abort();
      if (!send) return false;
      const receipt = await send();
      say(`${describeReceipt(receipt)}\n`);
      if (receipt.verdict !== 'accepted') this.asked.delete(key);
    } catch (thrown) {
      if (!(thrown instanceof Dismissed)) throw thrown;
      if (over.signal.aborted) say('It no longer waits for this answer.\n');
      else this.onCtrlC();
    } finally {
      over.abort();
    }
    return true;
  }

  /** Someone else may answer first, or the gate may expire. */
  private async untilClosed(key: string, signal: AbortSignal): Promise<void> {
    try {
      for await (const status of this.run.watch(signal)) {
        if (!status.waiting.some((one) => keyOf(one, status) === key)) return;
      }
    } catch {
      // The answer's own verdict will tell.
      if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    }
  }
}

/** Gives the function that sends the answer, or nothing for "later". */
async function answerTo(
  run: Run,
  waiting: Waiting,
  signal: AbortSignal,
): Promise<(() => Promise<AnswerReceipt>) | undefined> {
  const common = { signal, output: process.stderr };
  const given = <T>(answer: T): Exclude<T, symbol> => {
    if (prompts.isCancel(answer)) throw new Dismissed();
    return answer as Exclude<T, symbol>;
  };
  // "Later" is where the cursor starts, so that a stray Enter decides nothing.
  async function choose<T extends string>(
    message: string,
    choices: [value: T, label: string][],
  ): Promise<T | undefined> {
    const options = [
      { value: -1, label: 'Decide later' },
      ...choices.map(([, label], value) => ({ value, label: oneLine(label) })),
    ];
    return choices[given(await prompts.select({ message, options, ...common }))]?.[0];
  }
  const me = run.signedInAs === undefined ? userName() : undefined;
  async function who(): Promise<string | undefined> {
    if (run.signedInAs !== undefined) return undefined;
    const { approvers = [], votes = [], quorum = 1 } = waiting;
    const options = approvers
      .filter((name) => !votes.includes(name))
      .map((value) => ({ value, label: oneLine(value) }));
    if (options.length > 0) return given(await prompts.select({ message: 'As whom?', options, ...common }));
    return quorum > 1
      ? given(await prompts.text({ message: 'As whom?', initialValue: userName(), ...common }))
      : userName();
  }

  const { taskId, gate, reason, options = [], likelyUsd } = waiting;
  if (reason === 'budget') {
    const validate = (text = ''): string | undefined =>
      text && parseUsd(text) === undefined ? 'Give US dollars, such as 10.' : undefined;
    const effect = likelyUsd === undefined ? 'lets it start' : 'is likely to finish the run';
    const message = `New budget (${usd(suggestedBudget(waiting))} ${effect}; leave empty to decide later)`;
    const amount = parseUsd(given(await prompts.text({ message, validate, ...common })));
    return amount === undefined ? undefined : () => run.budget(amount, { by: me });
  }
  if (reason === 'unknown-outcome' || reason === 'manual-retry') {
    const action = await choose('What now?', [
      ['retry', 'Run it again'],
      ['done', 'It took effect'],
      ['skip', 'Go on without it'],
    ]);
    return action && (() => run.resolve(taskId, action, { by: me }));
  }
  if (reason === 'decision') {
    const data = await choose(
      'Which one?',
      options.map((option) => [option, option]),
    );
    if (data === undefined) return undefined;
    const by = await who();
    return () => run.approve(taskId, { gate, by, data });
  }
  const answers: ['approve' | 'reject' | 'redo', string][] = [
    ['approve', canRedo(waiting) ? 'Approve: do only what is left' : 'Approve'],
    ['reject', 'Reject'],
  ];
  if (canRedo(waiting)) answers.push(['redo', 'Approve, and do again what is done']);
  const verb = await choose(reason === 'review' ? 'Run this plan?' : 'Your answer?', answers);
  if (!verb) return undefined;
  const by = await who();
  if (verb !== 'reject') return () => run.approve(taskId, { gate, by, redo: verb === 'redo' || undefined });
  const comment = given(await prompts.text({ message: 'Why?', ...common }));
  return () => run.reject(taskId, { gate, by, comment: comment || undefined });
}
