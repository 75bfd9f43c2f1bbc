// Does whatever the interview's state machine asks for. It writes only in Planwright's own folder.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type Catalog, findModel } from '../../engine/catalog.js';
import { modelAllowed } from '../../engine/constraints.js';
import type { Model, Models } from '../../engine/model.js';
import { checkPlan } from '../../engine/pipeline.js';
import { detailFor } from '../../engine/planner/model/signature.js';
import { errorsIn, messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { clip } from '../../plan/json.js';
import { suggest } from '../../plan/suggest.js';
import type { Store } from '../../contract/stored.js';
import { research, scout } from '../../research/delegates.js';
import { guidance } from '../../research/guidance.js';
import type { Sources } from '../../research/inquiry.js';
import { brokenAmong } from '../../research/repository.js';
import { contextEntries } from '../agreements.js';
import { sortOutQueries } from '../answered-by-code.js';
import { folderSlug, planMarkdown, todoFiles } from '../documents.js';
import { draftQueries, draftStep, draftTrial, type Fact, factsNeeded } from '../drafting.js';
import type { Documents } from '../messages.js';
import { blocks } from '../sections.js';
import { runnablePlan } from '../runnable.js';
import { openGit } from '../../phases/io/probe.js';
import { type Finding, type Interview, type Project, usesModel, type WorkResult } from '../state.js';
import { isDraftStep } from '../steps.js';
import { survey } from '../survey.js';
import { runTrial, trialRefusal } from './trial.js';
import { writeAtomically } from '../../adapters/files.js';
import { createHome } from '../../adapters/home.js';
import type { Services } from '../../adapters/services.js';

interface Job {
  services: Services;
  store: Store;
  signal: AbortSignal;
  state: Interview;
  catalog: Catalog;
  sources: Sources;
  /** Metered: one allowance covers model calls and tool calls alike. */
  models: Models;
}

function meteredModel({ models, catalog }: Job): Model {
  const model = models('planner');
  if (modelAllowed(model.info, catalog.constraints)) return model;
  throw new PlanwrightError('model-not-allowed', `The worker's constraints rule out the model ${model.info.id}.`);
}

async function find(job: Job, { from, question }: Fact): Promise<Finding> {
  const { state, sources } = job;
  const model = usesModel(state) ? meteredModel(job) : undefined;
  const answer =
    from === 'scout'
      ? await scout(question, sources, model)
      : await research(question, [...sources.web, ...(await sources.servers())], model);
  return { from, question: clip(question, 300), answer };
}

async function draft(job: Job): Promise<WorkResult> {
  const { state, sources } = job;
  const { step, quick, notes, request } = state;
  const model = meteredModel(job);
  if (!isDraftStep(step)) return sortOutQueries(model, state, await draftQueries(model, state), sources);
  // The quick path has no step that consults the scout, and todos must still fit the code.
  const isBlind = step === 'todos' && quick && !notes && !state.findings.some(({ from }) => from === 'scout');
  const question = `Which code would this change, and which patterns should it follow? ${request}`;
  const hasCode = isBlind && (await sources.repository.files()).length > 0;
  const findings = hasCode ? [await find(job, { from: 'scout', question })] : [];
  const informed = { ...state, findings: [...state.findings, ...findings] };
  const findBroken = (references: string[]): Promise<string[]> => brokenAmong(references, sources.repository);
  return { findings, draft: await draftStep(model, informed, step, findBroken) };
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
    const { id, price, agent } = meteredModel(job).info;
    const capUsd = agent === undefined ? undefined : price?.perRequest;
    return { model: { id, capUsd, free: price?.input === 0 && price.output === 0 && !capUsd } };
  } catch (thrown) {
    return { note: messageOf(thrown) };
  }
}

async function surveyProject(job: Job): Promise<Project> {
  const { state, services, catalog } = job;
  const { id, request, notes } = state;
  const { repository } = job.sources;
  const planner = findModel(catalog, 'planner');
  const room = planner && detailFor(planner) === 'brief' ? 3000 : 16_000;
  const seen = notes?.trim()
    ? {
        summary: `From the scout's notes:\n\n${clip(notes.trim(), 1200)}`,
        detail: blocks(notes.length > 1200 && notes, ...(await guidance(repository, room))),
      }
    : await survey(request, repository, room);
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
    trials: { refusal: trialRefusal(catalog) },
    executor: chooseExecutor(job),
  };
}

async function write({ services, state }: Job, files: Documents['files']): Promise<void> {
  await createHome(services.home);
  for (const [name, content] of Object.entries(files))
    await writeAtomically(join(state.project!.folder, name), content);
}

const IN_PLACE = 'This is no git repository, so the todos will change your files in place, and nothing checks them.';

async function publish(job: Job): Promise<WorkResult> {
  const { state, services, store } = job;
  // Without a commit yet, the run says what to do. Without a repository, there is no other place to work.
  const inWorktrees = await openGit(services, services.workspace)
    .attempt(['rev-parse', '--git-dir'])
    .then(
      ({ stderr }) => !stderr.includes('not a git repository'),
      () => false,
    );
  const plan = runnablePlan(state, inWorktrees);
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
    warnings: [
      ...errors.slice(0, 1).map(({ message, hint = '' }) => `Before the todos can run: ${message} ${hint}`),
      ...(inWorktrees || state.project?.executor.kind === 'person' ? [] : [IN_PLACE]),
    ],
  };
}

export async function performWork(job: Job): Promise<WorkResult> {
  const { state, sources } = job;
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
      return draft(job);
    case 'writeTrial':
      return { trial: await draftTrial(meteredModel(job), state, work.assumption) };
    case 'runTrial':
      return { findings: [await runTrial(job, work)] };
    case 'verify':
      return {
        brokenReferences: await brokenAmong(
          state.drafts.todos!.todos.map(({ reference }) => reference),
          sources.repository,
        ),
      };
    case 'writePlan':
      await write(job, { 'plan.md': planMarkdown(state) });
      return {};
    case 'publish':
      return publish(job);
  }
}
