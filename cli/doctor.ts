// Looks, and starts nothing but the configured MCP servers and an empty sandbox. Only `--call` spends anything.
import type { Session } from '../src/client/session.js';
import { connectionSettings } from '../src/adapters/connection.js';
import { findTemporal, HOW_TO_GET_TEMPORAL, onPath } from '../src/adapters/embedded/binary.js';
import { findEmbedded } from '../src/adapters/embedded/index.js';
import { endpointsOf } from '../src/adapters/models/endpoints.js';
import { missingKeys } from '../src/adapters/models/index.js';
import { sandboxFault } from '../src/adapters/sandbox/index.js';
import type { Services } from '../src/adapters/services.js';
import type { Catalog, ModelInfo } from '../src/engine/catalog.js';
import { modelAllowed } from '../src/engine/constraints.js';
import { meter } from '../src/engine/meter.js';
import { cutOff, type Model } from '../src/engine/model.js';
import { DEFAULTS } from '../src/plan/defaults.js';
import { own } from '../src/plan/json.js';
import { table } from '../src/views/style.js';
import { oneLine, plural, seconds, usd } from '../src/text/format.js';
import { type CommonOptions, EXIT } from './command.js';
import { withClient, withServices } from './connect.js';
import { explain } from './errors.js';
import { print } from './output.js';

interface Check {
  name: string;
  status: 'ok' | 'warning' | 'error';
  message: string;
  hint?: string;
}

const MARKS = { ok: ['✓', 'green'], warning: ['!', 'yellow'], error: ['✗', 'red'] } as const;
const CALL_TIMEOUT_MS = 120_000;
const SHORT_RETENTION = 30 * 86_400;
const REGISTER_ATTRIBUTES =
  'temporal operator search-attribute create --name PlanwrightState --type Keyword --name PlanwrightWaiting --type Int';

const ok = (name: string, message: string): Check => ({ name, status: 'ok', message });
const warning = (name: string, message: string, hint: string): Check => ({ name, status: 'warning', message, hint });

export async function doctor(options: CommonOptions & { call?: boolean }): Promise<void> {
  const checks = [
    ok('node', process.version),
    onPath('git', process.env) ? ok('git', 'found') : warning('git', 'not on PATH', 'Install git to run phases.'),
    ...(await attempt('configuration', () =>
      withServices(options, (services) => checkProject(services, options.call)),
    )),
    ...(await attempt('server', () => checkTemporal(options))),
  ];
  const healthy = checks.every(({ status }) => status !== 'error');
  print(options, { ok: healthy, checks }, (paint) => {
    const rows = checks.flatMap(({ name, status, message, hint }) => [
      [`${paint[MARKS[status][1]](MARKS[status][0])} ${oneLine(name)}`, oneLine(message)],
      ...(hint ? [['', paint.cyan(oneLine(hint))]] : []),
    ]);
    return table(rows, '').join('\n');
  });
  process.exitCode = healthy ? EXIT.done : EXIT.usage;
}

async function attempt(name: string, check: () => Promise<Check[]>): Promise<Check[]> {
  try {
    return await check();
  } catch (thrown) {
    return explain(thrown).diagnostics.map(({ message, hint, file, line }) => {
      const place = file === undefined ? '' : `${file}${line === undefined ? '' : `:${line}`}: `;
      return { name, status: 'error', message: place + message, hint };
    });
  }
}

async function checkProject(services: Services, call = false): Promise<Check[]> {
  const [catalog, domains] = await Promise.all([services.catalog(), services.domains()]);
  const offered = [plural(Object.keys(catalog.tools).length, 'tool'), plural(Object.keys(domains).length, 'domain')];
  const missing = missingKeys(services.config, services.env);
  const models = Object.values(catalog.models).map(({ name, id, price }) => {
    const key = missing.get(name);
    if (key) return warning(`model ${name}`, `${id} has no key`, `Export ${key} where the worker starts.`);
    if (price) return ok(`model ${name}`, id);
    return warning(
      `model ${name}`,
      `${id} has no known price`,
      'Give it `price: {input, output}`, in USD per million tokens.',
    );
  });
  const noModel = warning(
    'model',
    'none; plan files and domains work without one',
    'For free-form goals, set ANTHROPIC_API_KEY, OPENAI_API_KEY or GOOGLE_GENERATIVE_AI_API_KEY, or add `models` to the configuration.',
  );
  return [
    ok('configuration', `${offered.join(', ')}; scripts are ${catalog.allow.scripts ? 'allowed' : 'not allowed'}`),
    await checkSandbox(services),
    ...(models.length > 0 ? models : [noModel]),
    ...(call ? await callModels(services, catalog) : []),
    ...catalog.secrets.map((name) =>
      services.env[name]
        ? ok(`secret ${name}`, `set; may go to ${own(catalog.secretHosts, name)?.join(', ') ?? 'any listed host'}`)
        : warning(`secret ${name}`, 'not set', `Export ${name} where the worker starts.`),
    ),
    ...Object.entries(catalog.unavailable ?? {}).map(([name, reason]) =>
      warning(`MCP server ${name}`, reason, 'Check its entry under `mcpServers`.'),
    ),
  ];
}

async function checkSandbox(services: Services): Promise<Check> {
  const { sandbox, allow, mcpServers } = services.config;
  if (!sandbox) {
    if (!allow.scripts && Object.values(mcpServers).every(({ command }) => !command))
      return ok('sandbox', 'off; no programs run');
    const hint = 'Add "sandbox: true" to planwright.config.yaml. It needs Linux, with bubblewrap and socat.';
    return warning('sandbox', "off; programs run with all of the worker's files and network", hint);
  }
  const fault = await sandboxFault(services);
  if (fault) return { name: 'sandbox', status: 'error', message: fault.message, hint: fault.hint };
  return ok('sandbox', `on; programs reach ${sandbox.hosts.join(', ') || 'no host'}`);
}

async function callModel(model: Model): Promise<Check[]> {
  const reply = await model.generate({ messages: [{ role: 'user', content: 'Reply with OK.' }], maxTokens: 64 });
  if (reply.truncated && reply.text.trim() === '') throw cutOff(model.info, reply, 'Choose another model.');
  return [ok(`call ${model.info.name}`, `${model.info.id} answered, for ${usd(reply.costUsd)}`)];
}

/** A role that only names another entry is not called again. */
async function callModels(services: Services, { models, constraints }: Catalog): Promise<Check[]> {
  const endpoints = endpointsOf(services.config.models, services.env);
  const isFirstName = ({ name }: ModelInfo): boolean =>
    name === Object.keys(endpoints).find((other) => endpoints[other]?.setting === endpoints[name]?.setting);
  const allowed = Object.values(models).filter((model) => isFirstName(model) && modelAllowed(model, constraints));
  const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
  const metered = meter(services.models(signal), constraints.budgetUsd ?? DEFAULTS.budgetUsd);
  const calls = allowed.map(({ name }) => attempt(`call ${name}`, () => callModel(metered.models(name))));
  return (await Promise.all(calls)).flat();
}

async function checkTemporal(options: CommonOptions): Promise<Check[]> {
  const { env } = process;
  const { address } = connectionSettings(env);
  if (address) return withClient(options, async ({ session }) => checkServer(session, address));
  const binary = findTemporal(env);
  const running = findEmbedded({ workspace: process.cwd(), env });
  return [
    binary
      ? ok('temporal', binary)
      : warning('temporal', 'not installed; the first run fetches it', HOW_TO_GET_TEMPORAL),
    ok(
      'server',
      running
        ? `embedded, at ${running.address}${running.ui ? `, Web UI ${running.ui}` : ''}`
        : 'embedded; starts on demand',
    ),
    ok('worker', running?.workerPid ? `pid ${running.workerPid}` : 'starts on demand'),
  ];
}

async function checkServer(session: Session, address: string): Promise<Check[]> {
  const { workflowService, workflow, options } = session.temporal;
  const { namespace } = options;
  const { config } = await workflowService.describeNamespace({ namespace });
  const retention = Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0);
  const kept = `ended runs are kept for ${seconds(retention)}`;
  // A count needs no operator's rights, and fails on an attribute that the server does not know.
  const searchable = await workflow.count('PlanwrightWaiting > 0 AND PlanwrightState = "waiting"').then(
    () => true,
    () => false,
  );
  const queue = `task queue ${session.taskQueue}`;
  return [
    ok('server', `${address}, namespace ${namespace}`),
    retention >= SHORT_RETENTION
      ? ok('retention', kept)
      : warning(
          'retention',
          `${kept}; after that an id starts a new run`,
          `temporal operator namespace update --namespace ${namespace} --retention 90d`,
        ),
    searchable
      ? ok('search attributes', 'registered')
      : warning(
          'search attributes',
          'not registered; runs work, but the Web UI cannot filter by them',
          REGISTER_ATTRIBUTES,
        ),
    (await session.expectsWorker())
      ? ok('worker', `polled ${queue} within the last minute or so`)
      : {
          name: 'worker',
          status: 'error',
          message: `none is polling ${queue}`,
          hint: 'Start one with `planwright worker`.',
        },
  ];
}
