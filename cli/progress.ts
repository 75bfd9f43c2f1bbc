// A run's progress on stderr: redrawn in place on a terminal, and as plain lines anywhere else.
import type { Run } from '../operations/runs.js';
import { agentLogReader } from '../src/adapters/agents/log.js';
import { homeOf } from '../src/adapters/home.js';
import { totalOf } from '../src/plan/statuses.js';
import type { RunStatus, Waiting } from '../src/contract/status.js';
import { renderDiff } from '../src/views/diff.js';
import { renderPlan } from '../src/views/plan.js';
import { describeProgress, renderStatus, renderTaskLine } from '../src/views/status.js';
import { painter } from '../src/views/style.js';
import { oneLine } from '../src/text/format.js';
import { renderWaiting } from '../src/views/waiting.js';
import { say, screen, viewOf } from './output.js';

export interface Progress {
  show(status: RunStatus): Promise<void>;
  end(): void;
}

/** Past this many tasks a log gets counts and failures, not a line for each. */
const LINE_BY_LINE = 200;
const SLOW_STAGE_MS = 1500;
const COUNTS_EVERY_MS = 5000;
const RELAY_MS = 300;
/** At a time, so that coming back to a long run does not replay all of it. */
const MOST_AGENT_LINES = 40;

export async function createProgress(run: Run, options: { live: boolean; showGates: boolean }): Promise<Progress> {
  const draw = options.live ? await redrawn() : logged(options.showGates);
  const showPlan = planShower(run);
  const readLog = agentLogReader(homeOf(process.cwd(), process.env), run.id);
  let latest: RunStatus | undefined;
  let relaying = Promise.resolve();
  const relay = (): Promise<void> => {
    relaying = relaying.then(async () => {
      const lines = (await readLog().catch(() => [])).slice(-MOST_AGENT_LINES);
      for (const line of lines) say(painter(viewOf(process.stderr)).dim(`  ${oneLine(line)}`));
      if (lines.length > 0 && latest) draw(latest);
    });
    return relaying;
  };
  // Not while a question may be on the screen.
  const mayAsk = (): boolean => options.live && latest?.waiting.some(({ reason }) => reason !== 'retry-at') === true;
  const timer = setInterval(() => void (mayAsk() || relay()), RELAY_MS).unref();
  return {
    async show(status) {
      await showPlan(status);
      await relay();
      latest = status;
      draw(status);
    },
    end() {
      clearInterval(timer);
      latest = undefined;
      screen.clear();
    },
  };
}

/** Shows a plan that waits for review, and what each revision changes. */
function planShower(run: Run): (status: RunStatus) => Promise<void> {
  let shown = 0;
  return async ({ version, waiting, plans }) => {
    const isReview = waiting.some((one) => one.reason === 'review');
    if (version <= shown || (version === 1 && !isReview)) return;
    shown = version;
    const view = { ...viewOf(process.stderr), catalog: isReview ? await run.catalog() : undefined };
    const plan = await run.plan(version);
    const parent = plans.findLast((one) => one.version < version);
    say(
      `\n${parent ? renderDiff(await run.plan(parent.version), plan, view) : renderPlan(plan, await run.catalog(), view)}\n`,
    );
  };
}

async function redrawn(): Promise<(status: RunStatus) => void> {
  const { createLogUpdate } = await import('log-update');
  const update = createLogUpdate(process.stderr, { showCursor: true });
  screen.clear = () => update.clear();
  return (status) => {
    const maxTasks = Math.max(3, (process.stderr.rows || 24) - 10 - 5 * status.waiting.length);
    const waiting = status.waiting.slice(0, 2).map((one) => ({ ...one, data: undefined }));
    update(
      renderStatus({ ...status, waiting, outputs: {}, seconds: undefined }, { ...viewOf(process.stderr), maxTasks }),
    );
  };
}

function logged(showGates: boolean): (status: RunStatus) => void {
  const said = new Map<string, string>();
  const once = (topic: string, line: string): void => {
    if (said.get(topic) !== line) say(line);
    said.set(topic, line);
  };
  let countedAt = 0;
  let stage: NodeJS.Timeout | undefined;
  return (status) => {
    const { id, activity, tasks, counts, waiting } = status;
    // Most stages are over too soon to be worth a line.
    clearTimeout(stage);
    if (activity) stage = setTimeout(() => once('activity', `${oneLine(activity)}...`), SLOW_STAGE_MS).unref();
    const large = totalOf(counts) > LINE_BY_LINE;
    for (const task of tasks) {
      if (large ? task.status === 'failed' : task.status !== 'pending')
        once(`task ${task.taskId}`, renderTaskLine(task));
    }
    if (large && Date.now() - countedAt > COUNTS_EVERY_MS) {
      countedAt = Date.now();
      once('counts', describeProgress(status));
    }
    const worthSaying = (one: Waiting): boolean => showGates || one.reason === 'retry-at';
    for (const one of waiting.filter(worthSaying)) once(`wait ${one.taskId}`, renderWaiting(id, one));
  };
}
