// `plans` and `triggers`.
import { type Command, Option } from 'commander';
import { perform, type Result } from '../operations/index.js';
import type { NamedPlan } from '../operations/triggers.js';
import type { TriggerSummary } from '../src/client/triggers.js';
import { asText } from '../src/plan/json.js';
import { oneLine } from '../src/text/format.js';
import { commandLine, fit, paragraphs, table } from '../src/views/style.js';
import type { FollowOptions } from './command.js';
import { stayWith } from './follow.js';
import { operationCommand } from './operation.js';
import { print } from './output.js';

export function registerTriggers(program: Command): void {
  operationCommand(program, 'plans', { usage: '', examples: ['plans'] }, async ({ options, perform: list }) => {
    const { result } = await list();
    print(options, result, () => renderPlans(result.plans));
  });

  const triggers = operationCommand(
    program,
    'triggers',
    { usage: '', examples: ['triggers', 'triggers apply', 'triggers fire monday'] },
    async ({ options, perform: list }) => {
      const { result } = await list();
      print(options, result, () => renderTriggers(result.triggers));
    },
  );

  operationCommand(
    triggers,
    'triggers_apply',
    { usage: '', examples: ['triggers apply'] },
    async ({ options, context, perform: apply }) => {
      const { result } = await apply();
      const listed = options.json ? [] : (await perform('triggers', {}, context)).result.triggers;
      print(options, result, () => renderChanges(result, listed));
    },
  );

  operationCommand<'triggers_fire', FollowOptions>(
    triggers,
    'triggers_fire',
    {
      usage: '<name>',
      examples: ['triggers fire monday', `triggers fire charged --body '{"days": 3}' --wait`],
      flags: { body: '--body <json>' },
      options: [new Option('--wait', 'stay until the run ends, through approvals')],
    },
    async ({ options, context, perform: fire }) =>
      stayWith((await fire()).result.run, context, { ...options, detach: !options.wait }),
  );
}

function renderPlans(plans: NamedPlan[]): string {
  const [first] = plans;
  if (!first) return 'No plan has a name. Add to planwright.config.yaml: plans: { NAME: FILE }';
  const rows = plans.map(({ name, goal = '', inputs = {}, error }) => {
    const shown = Object.entries(inputs).map(([key, input]) =>
      input.default === undefined ? key : `${key}=${fit(asText(input.default), 20)}`,
    );
    return [name, fit(shown.join(' '), 50), error === undefined ? fit(goal, 60) : oneLine(`Unreadable: ${error}`)];
  });
  return paragraphs(table([['NAME', 'INPUTS', 'GOAL'], ...rows], ''), [
    `To start one: ${commandLine('run', first.name)}`,
  ]);
}

/** In the trigger's own zone, where it can be held against the cron. */
function nextOf({ next: [time] = [], paused, timezone = 'UTC' }: TriggerSummary): string {
  if (time === undefined) return paused ? 'paused' : '-';
  const date = new Date(time);
  const weekday = date.toLocaleDateString('en', { timeZone: timezone, weekday: 'short' });
  // Swedish dates are written as ISO 8601 writes them.
  return `${weekday} ${date.toLocaleString('sv', { timeZone: timezone })} ${timezone}`;
}

function problemsIn(triggers: TriggerSummary[]): string[] {
  return triggers.flatMap(({ name, problem, skipped, missed }) =>
    [
      problem && oneLine(problem),
      skipped && `Starts skipped while a run was still open: ${skipped}.`,
      missed && `Starts missed while Temporal was down: ${missed}.`,
    ].flatMap((line) => (line ? `${name}: ${line}` : [])),
  );
}

function renderTriggers(triggers: TriggerSummary[]): string {
  if (triggers.length === 0) return 'There are no triggers. Add them under `triggers` in planwright.config.yaml.';
  const rows = triggers.map((trigger) => {
    const { name, plan = '-', cron = '-', path, last } = trigger;
    const when = path === undefined ? oneLine(cron) : `POST ${path}`;
    return [name, plan, when, nextOf(trigger), last ? `${oneLine(last.runId)} (${last.state})` : '-'];
  });
  return paragraphs(table([['NAME', 'PLAN', 'WHEN', 'NEXT', 'LAST'], ...rows], ''), problemsIn(triggers));
}

function renderChanges({ changes }: Result<'triggers_apply'>, triggers: TriggerSummary[]): string {
  if (changes.length === 0) return 'There are no schedules. Webhooks need no applying: `planwright serve` takes them.';
  const rows = changes.map(({ name, change }) => {
    const trigger = triggers.find((each) => each.name === name);
    return [name, change, trigger ? nextOf(trigger) : '-'];
  });
  return paragraphs(table([['NAME', 'SCHEDULE', 'NEXT'], ...rows], ''), problemsIn(triggers));
}
