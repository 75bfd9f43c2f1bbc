// Does whatever the interview's state machine asks for. It writes only in Planwright's own folder.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Catalog } from '../../engine/catalog.js';
import { modelAllowed, toolAllowed } from '../../engine/constraints.js';
import { meter } from '../../engine/meter.js';
import type { Model, Models } from '../../engine/model.js';
import { checkPlan } from '../../engine/pipeline.js';
import { errorsIn, messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { clip } from '../../plan/json.js';
import { suggest } from '../../plan/suggest.js';
import type { Store } from '../../contract/stored.js';
import { type Instrument, research, scout } from '../delegates.js';
import { contextEntries, folderSlug, planMarkdown, runnablePlan, todoFiles } from '../documents.js';
import { draftQueries, draftStep, factsNeeded } from '../drafting.js';
import type { Documents } from '../messages.js';
import { brokenAmong, type Repository, survey } from '../repository.js';
import { type Finding, type Interview, type Project, usesModel, type WorkResult } from '../state.js';
import { isDraftStep } from '../steps.js';
import { writeAtomically } from '../../adapters/files.js';
import { createHome } from '../../adapters/home.js';
import { shownToModel } from '../../adapters/mcp/convert.js';
import type { Services } from '../../adapters/services.js';

/** One allowance for model calls and tool calls alike. They are made one at a time. */
export interface Account {
  allowanceUsd: number;
  spentUsd: number;
  neededUsd?: number;
}

interface Job {
  services: Services;
  store: Store;
  signal: AbortSignal;
  state: Interview;
  catalog: Catalog;
  repository: Repository;
  account: Account;
}

function meteredModel({ services, signal, catalog, account }: Job): Model {
  const models: Models = services.models(signal);
  const { info } = models('planner');
  if (!modelAllowed(info, catalog.constraints))
    throw new PlanwrightError('model-not-allowed', `The worker's constraints rule out the model ${info.id}.`);
  return {
    info,
    async generate(request) {
      const metered = meter(models, account.allowanceUsd - account.spentUsd);
      try {
        return await metered.models('planner').generate(services.redact(request));
      } finally {
        account.spentUsd += metered.spentUsd;
        account.neededUsd = metered.neededUsd;
      }
    },
  };
}

async function researchTools({ services, signal, state, account }: Job): Promise<Instrument[]> {
  const { workspace, secret, config } = services;
  const { tools, constraints } = await services.catalog();
  const servers = Object.keys(config.mcpServers);
  const usable = Object.values(tools).filter(
    (tool) =>
      servers.some((server) => tool.name.startsWith(`${server}.`)) && !tool.writes && toolAllowed(tool, constraints),
  );
  return usable.map(({ name, description, inputSchema, costUsd = 0 }) => ({
    name,
    description,
    inputSchema,
    show: shownToModel,
    async call(input) {
      if (account.spentUsd + costUsd > account.allowanceUsd) {
        account.neededUsd = costUsd;
        throw new PlanwrightError('over-allowance', `A call of ${name} costs more than is left.`);
      }
      account.spentUsd += costUsd;
      const context = {
        signal,
        idempotencyKey: randomUUID(),
        runId: state.id,
        taskId: 'researcher',
        attempt: 1,
        workspace,
        secret,
        forModel: true,
      };
      return services.redact(await services.tools.call(name, input, context));
    },
  }));
}

async function find(job: Job, { from, question }: Omit<Finding, 'answer'>): Promise<Finding> {
  const model = usesModel(job.state) ? meteredModel(job) : undefined;
  const answer =
    from === 'scout'
      ? await scout(question, job.repository, model)
      : await research(question, await researchTools(job), model);
  return { from, question: clip(question, 300), answer };
}

function chooseExecutor({ state: { agent }, catalog }: Job): Project['executor'] {
  const agents = Object.values(catalog.agents);
  if (agent !== undefined && !agents.some(({ name }) => name === agent)) {
    const hint =
      suggest(
        agent,
        agents.map(({ name }) => name),
      ) ?? 'Add it under "agents" in planwright.config.yaml.';
    throw new PlanwrightError('unknown-agent', `The worker has no agent "${agent}".`, { hint });
  }
  const name =
    agent ?? (agents.find((one) => one.name === 'developer') ?? agents.find(({ kind }) => kind === 'command'))?.name;
  if (name !== undefined) return { kind: 'agent', name };
  return catalog.models['default']?.price ? { kind: 'model' } : { kind: 'person' };
}

function usableModel(job: Job): Pick<Project, 'model' | 'note'> {
  if (job.state.questionnaire) return { note: 'You asked for no model.' };
  try {
    const { id, price } = meteredModel(job).info;
    return { model: { id, free: price?.input === 0 && price.output === 0 } };
  } catch (thrown) {
    return { note: messageOf(thrown) };
  }
}

async function surveyProject(job: Job): Promise<Project> {
  const { state, services, catalog } = job;
  const { id, request, notes } = state;
  const seen = notes?.trim()
    ? { summary: `From the scout's notes:\n\n${clip(notes.trim(), 1200)}`, detail: notes.length > 1200 ? notes : '' }
    : await survey(request, job.repository);
  return {
    ...seen,
    ...usableModel(job),
    directory: services.workspace,
    folder: join(
      services.home,
      'interviews',
      folderSlug(id) === id ? id : `${folderSlug(id)}-${sha256(id).slice(0, 8)}`,
    ),
    maxBudgetUsd: catalog.constraints.budgetUsd,
    heartbeatSeconds: services.config.worker.heartbeatTimeout,
    executor: chooseExecutor(job),
  };
}

async function write({ services, state }: Job, files: Documents['files']): Promise<void> {
  await createHome(services.home);
  for (const [name, content] of Object.entries(files))
    await writeAtomically(join(state.project!.folder, name), content);
}

async function publish(job: Job): Promise<WorkResult> {
  const { state, services, store } = job;
  const plan = runnablePlan(state);
  const todos = todoFiles(state).map(({ name, content }): [string, string] => [`todos/${name}`, content]);
  const files = {
    'plan.md': planMarkdown(state),
    'todos.plan.yaml': stringify(plan, { aliasDuplicateObjects: false, lineWidth: 0 }),
    ...Object.fromEntries(todos),
  };
  await write(job, files);
  const inFolder = (name: string): string => join(state.project!.folder, name);
  const errors = errorsIn(checkPlan(plan, await services.catalog(plan), { quick: true }).diagnostics);
  return {
    outcome: {
      files: {
        plan: inFolder('plan.md'),
        runnable: inFolder('todos.plan.yaml'),
        todos: todos.map(([name]) => inFolder(name)),
      },
      documents: await store.put({ plan, files } satisfies Documents),
      context: contextEntries(state),
    },
    warnings: errors.slice(0, 1).map(({ message, hint = '' }) => `Before the todos can run: ${message} ${hint}`),
  };
}

export async function performWork(job: Job): Promise<WorkResult> {
  const { state, repository } = job;
  const { step } = state;
  const work = state.work!;
  switch (work.kind) {
    case 'survey':
      return { project: await surveyProject(job) };
    case 'consult': {
      const findings: Finding[] = [];
      for (const fact of await factsNeeded(meteredModel(job), state)) findings.push(await find(job, fact));
      return { findings };
    }
    case 'lookUp':
      return { findings: [await find(job, work)] };
    case 'draft':
      if (!isDraftStep(step)) return { queries: await draftQueries(meteredModel(job), state) };
      return {
        draft: await draftStep(meteredModel(job), state, step, (references) => brokenAmong(references, repository)),
      };
    case 'verify':
      return {
        brokenReferences: await brokenAmong(
          state.drafts.todos!.todos.map(({ reference }) => reference),
          repository,
        ),
      };
    case 'writePlan':
      await write(job, { 'plan.md': planMarkdown(state) });
      return {};
    case 'publish':
      return publish(job);
  }
}
