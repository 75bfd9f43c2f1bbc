import { type Command, InvalidArgumentError } from 'commander';
import type { RouteOptions, RouteResult } from '../src/routing/route.js';
import { hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { renderRouting } from '../src/routing/view.js';
import { oneLine, usd } from '../src/text/format.js';
import { budgetOption, collect, command, EXIT, type FollowOptions, followOptions, usageError } from './command.js';
import { withServices } from './connect.js';
import { print, savePlan, say, viewOf } from './output.js';

interface Options
  extends FollowOptions, Pick<RouteOptions, 'intents' | 'rules' | 'agents' | 'synthesizer' | 'replanCount' | 'stm'> {
  selected?: string;
  hint?: string[];
  model?: string;
  budget?: number;
  out?: string;
  run?: boolean;
}

function asNames(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(',')
      .map((name) => name.trim())
      .filter(Boolean),
  ];
}

function asReplans(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

export function registerRoute(program: Command): void {
  const route = command(
    program,
    'route <query>',
    'Map a query to intents and agents, and put them in order',
    'route "Should I use Postgres or MongoDB?" --intents team.intents.yaml',
    'route "Design a queue on Redis, then review it" --intents team.intents.yaml --run',
  )
    .requiredOption('--intents <file>', 'the intent domain: Markdown or YAML')
    .option('--rules <file>', 'sequencing rules (default: sequencing-rules.md beside the domain, or built in)')
    .option('--agents <a,b>', 'the agents that are available (default: all that the domain names)', asNames)
    .option('--selected <file>', 'intents that were already chosen')
    .option('--hint <intent>', 'an intent that an earlier step pointed to; repeatable', collect)
    .option('--synthesizer <agent>', 'who combines the answers (default: the agent with most intents)')
    .option('--replan-count <n>', 'how often this request has been replanned', asReplans)
    .option('--stm <dir>', 'save the routing plan in this folder, and log it in its state.md')
    .option('--model <name>', 'ask a configured model for a second opinion when unsure')
    .addOption(budgetOption())
    .option('--out <file>', 'save it as a plan file for `planwright run`')
    .option('--run', 'run it; with --yes, intents of middling confidence are not confirmed first');
  followOptions(route).action(routeQuery);
}

async function readSelection(file: string): Promise<unknown> {
  const [{ readBytes }, { readDocument }, { json }] = await Promise.all([
    import('../src/adapters/files.js'),
    import('../src/sources/document/index.js'),
    import('../src/plan/schema.js'),
  ]);
  const { value, diagnostics } = readDocument(await readBytes(file), json, file);
  if (hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
  return value ?? null;
}

async function routed(query: string, options: Options): Promise<RouteResult & { spentUsd?: number }> {
  const { route } = await import('../src/routing/route.js');
  const { model: name, hint: hints, ...rest } = options;
  const encoder = await withServices(options, async ({ config }) => config.encoder);
  const selected = options.selected && (await readSelection(options.selected));
  const request = { ...rest, query, hints, encoder, selected };
  if (name === undefined) return route(request);
  const [{ modelAllowed }, { meter }, { DEFAULTS }] = await Promise.all([
    import('../src/engine/constraints.js'),
    import('../src/engine/meter.js'),
    import('../src/plan/defaults.js'),
  ]);
  return withServices(options, async (services) => {
    const { constraints } = await services.catalog({ tasks: [] });
    const metered = meter(
      services.models(),
      Math.min(options.budget ?? DEFAULTS.budgetUsd, constraints.budgetUsd ?? Infinity),
    );
    const model = metered.models(name);
    if (!modelAllowed(model.info, constraints)) {
      throw usageError(`The configuration's constraints rule out the model ${model.info.id}.`, 'Name another model.');
    }
    const result = await route({ ...request, query: services.redact(query), model });
    if (metered.spentUsd > 0) say(`The second opinion cost ${usd(metered.spentUsd)}.`);
    return { ...result, spentUsd: metered.spentUsd };
  });
}

async function routeQuery(query: string, options: Options): Promise<void> {
  if (!options.run && (options.id ?? options.detach ?? options.wait)) {
    throw usageError('--id, --detach and --wait apply to a run.', 'Add --run.');
  }
  const { routing, diagnostics, saved, spentUsd = 0 } = await routed(query, options);
  const refused = hasErrors(diagnostics);
  if (refused || !options.run) print(options, routing, (_, view) => renderRouting(routing, view));
  else say(`${renderRouting(routing, viewOf(process.stderr))}\n`);
  if (diagnostics.length > 0) say(renderDiagnostics(diagnostics, viewOf(process.stderr)));
  if (saved) say(`Saved ${oneLine(saved)}`);
  if (refused) process.exitCode = EXIT.failed;
  if (refused || (!options.run && options.out === undefined)) return;

  const { planOfRouting } = await import('../src/routing/plan.js');
  const plan = planOfRouting(routing, { confirmed: options.yes });
  if (options.budget !== undefined) plan.constraints = { budgetUsd: options.budget - spentUsd };
  if (options.out !== undefined) {
    await savePlan(plan, options.out, /\.json$/i.test(options.out) ? 'json' : 'yaml');
    say(`Saved ${oneLine(options.out)}`);
  }
  if (options.run) await (await import('./follow.js')).runAndFollow({ plan }, options);
}
