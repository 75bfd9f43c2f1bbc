// What one item of one task is likely to take: as declared, else as learned from earlier runs, else guessed.
import { DEFAULTS } from '../../plan/defaults.js';
import { isObject, type Json, own } from '../../plan/json.js';
import type { PlanEstimate } from '../../plan/published.js';
import type { Plan, Task } from '../../plan/schema.js';
import { INSTANT, type Usual } from '../../plan/task-types/definition.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { textInput } from '../../plan/task-types/step.js';
import { type AgentInfo, type Catalog, findModel, type ModelInfo } from '../catalog.js';
import { chooseAgent } from '../delegation.js';
import { reasoningRoom } from '../reasoning.js';
import { agentOf, costOf, toolOf } from '../traits.js';
import {
  ceilingOf,
  declaredCost,
  effortOf,
  highestCost,
  maxTokensOf,
  modelOf,
  promptSize,
  RUN_TIME_BYTES,
  templateBytes,
  usageCost,
} from '../cost.js';
import { type Learned, recall } from './learned.js';

export type Factor = keyof PlanEstimate['byFactor'];

export interface AttemptEstimate extends Usual {
  /** In megabytes. */
  storage: number;
  tokens: number;
  /** What the budget is charged, and the most that it can be. */
  costUsd: number;
  ceilingUsd: number;
  factor: Factor;
  /** The length of its for-each list in earlier runs. */
  items?: number;
  /** A model that it calls and that has no price. */
  unpriced?: ModelInfo;
  basis: 'declared' | 'learned' | 'guessed';
}

export interface EstimateContext {
  plan: Plan;
  catalog: Catalog;
  learned?: Learned;
}

const MODEL_CALL: Usual = { seconds: 1, spread: 0.5, failureRate: 0.02, cpu: 0.05, memory: 32, network: 0.02 };
const COMMAND_AGENT: Usual = { seconds: 300, spread: 0.8, failureRate: 0, cpu: 1, memory: 1024, network: 5 };
/** Nothing in a plan says how soon a person will answer, so only a declared or learned wait counts. */
const PERSON: Usual = { seconds: 0, spread: 0, failureRate: 0, cpu: 0, memory: 0, network: 0 };

const BYTES_PER_TOKEN = 4;
/** The share of its room that a model's reasoning usually takes. */
const REASONING_SHARE = 1 / 16;
const TYPICAL = { replyTokens: 500, choiceTokens: 60, tokensPerSecond: 60, agentTurns: 4, storageMb: 0.002 };

function fromGuess(
  { seconds, spread, failureRate, cpu, memory, network }: Usual,
  factor: Factor,
  usd = 0,
): AttemptEstimate {
  return {
    seconds,
    spread,
    failureRate,
    cpu,
    memory,
    network,
    storage: TYPICAL.storageMb,
    tokens: 0,
    costUsd: usd,
    ceilingUsd: usd,
    factor,
    items: undefined,
    unpriced: undefined,
    basis: 'guessed',
  };
}

function modelCalls(model: ModelInfo | undefined, calls: number, input: number, output: number): AttemptEstimate {
  const usd = model?.price ? usageCost({ inputTokens: input, outputTokens: output }, model) : 0;
  const attempt = fromGuess(MODEL_CALL, 'tokens', usd);
  attempt.seconds = calls * attempt.seconds + output / TYPICAL.tokensPerSecond;
  attempt.tokens = Math.ceil(input + output);
  if (model && !model.price) attempt.unpriced = model;
  return attempt;
}

function guessModelCall(task: Task, { plan, catalog }: EstimateContext): AttemptEstimate {
  const model = modelOf(task, catalog);
  const input = promptSize(task, plan, catalog).bytes / BYTES_PER_TOKEN;
  const most = maxTokensOf(task);
  let output = definitionOf(task).chooses ? TYPICAL.choiceTokens : TYPICAL.replyTokens;
  if (task.inputs?.['maxTokens'] !== undefined) output = most / 2;
  const room = model ? reasoningRoom({ effort: effortOf(task) }, model) : 0;
  output += room * REASONING_SHARE;
  if (task.estimate?.tokens !== undefined) output = Math.min(most + room, Math.max(0, task.estimate.tokens - input));
  const attempt = modelCalls(model, 1, Math.max(input, (task.estimate?.tokens ?? 0) - output), output);
  attempt.ceilingUsd = ceilingOf(task, plan, catalog);
  return attempt;
}

/** Each turn sends the whole conversation again, so the input grows with the square of the turns. */
function conversationTokens(turns: number, opening: number, perTurn: number): number {
  return turns * opening + (perTurn * turns * (turns - 1)) / 2;
}

function guessAgent(task: Task, agent: AgentInfo | undefined, { plan, catalog }: EstimateContext): AttemptEstimate {
  if (agent?.kind === 'command') return fromGuess(COMMAND_AGENT, 'tools', agent.costUsd);
  const { goal, context: data, tools = agent?.tools ?? [], maxTurns, maxTokens } = task.inputs ?? {};
  const model = findModel(catalog, textInput(task, 'model') ?? agent?.model ?? task.complexity) ?? findModel(catalog);
  const size = promptSize({ type: task.type, inputs: { tools } }, plan, catalog);
  const text = templateBytes(goal, plan) + templateBytes(data, plan);
  const usesTools = 'openEnded' in costOf(task) || (Array.isArray(tools) && tools.length > 0);
  const turnLimit = typeof maxTurns === 'number' ? maxTurns : (agent?.maxTurns ?? DEFAULTS.agentTurns);
  const most = usesTools ? turnLimit : 1;
  const turns = Math.min(most, TYPICAL.agentTurns);
  const perTurn = TYPICAL.replyTokens + RUN_TIME_BYTES / BYTES_PER_TOKEN;
  const input = conversationTokens(turns, (size.bytes + text) / BYTES_PER_TOKEN, perTurn);
  const room = model ? reasoningRoom({ effort: effortOf(task) ?? agent?.effort }, model) : 0;
  const attempt = modelCalls(model, turns, input, turns * (TYPICAL.replyTokens + room * REASONING_SHARE));
  const answerLimit = typeof maxTokens === 'number' ? maxTokens : (agent?.maxTokens ?? DEFAULTS.maxTokens);
  const mostOutput = answerLimit + room;
  const inputTokens = conversationTokens(most, size.most + text, mostOutput + RUN_TIME_BYTES);
  attempt.ceilingUsd = model?.price ? highestCost({ inputTokens, outputTokens: most * mostOutput }, model) : 0;
  return attempt;
}

function agentFor(member: Json | undefined, { plan, catalog }: EstimateContext): AgentInfo | undefined {
  const { agent, capability } = isObject(member) ? member : { agent: member, capability: undefined };
  if (typeof agent === 'string') return own(catalog.agents, agent);
  try {
    return typeof capability === 'string' ? chooseAgent(capability, catalog, plan.constraints ?? {}) : undefined;
  } catch {
    // The validator reports a capability that no agent has.
    return undefined;
  }
}

/** The members work side by side, and then one more agent may merge their answers. */
function guessTeam(task: Task, members: Json[], context: EstimateContext): AttemptEstimate {
  const work = (agent: AgentInfo | undefined): AttemptEstimate => guessAgent(task, agent, context);
  const parts = members.map((member) => work(agentFor(member, context)));
  const team = fromGuess(MODEL_CALL, parts[0]?.factor ?? 'tokens');
  team.seconds = parts.reduce((longest, part) => Math.max(longest, part.seconds), 0);
  const merger = agentFor(task.inputs?.['merge'], context);
  if (merger) {
    const merging = work(merger);
    parts.push(merging);
    team.seconds += merging.seconds;
  }
  for (const part of parts) {
    for (const field of ['tokens', 'costUsd', 'ceilingUsd', 'network'] as const) team[field] += part[field];
    team.unpriced ??= part.unpriced;
  }
  return team;
}

function guess(task: Task, context: EstimateContext): AttemptEstimate {
  const { catalog } = context;
  const cost = costOf(task);
  switch (cost.by) {
    case 'model':
      return guessModelCall(task, context);
    case 'person':
      return fromGuess(PERSON, 'approvals');
    case 'nothing':
      return fromGuess(cost.usual, 'tools');
    case 'declaration': {
      const tool = toolOf(task, catalog);
      const attempt = fromGuess(
        tool?.pure || tool?.local ? INSTANT : cost.usual,
        cost.factor,
        declaredCost(task, catalog),
      );
      attempt.seconds = tool?.seconds ?? attempt.seconds;
      return attempt;
    }
    case 'agent': {
      const members = task.inputs?.['agents'];
      if (Array.isArray(members)) return guessTeam(task, members, context);
      return guessAgent(task, agentOf(task, catalog) ?? agentFor(task.inputs, context), context);
    }
  }
}

/** The guess counts as this many observations, so that one run does not make a task look certain. */
const GUESS_WEIGHT = 1;

function applyLearned(attempt: AttemptEstimate, task: Task, learned: Learned): void {
  const tally = recall(learned, task);
  if (!tally) return;
  const { succeeded, attempts } = tally;
  const mean = tally.seconds / succeeded;
  const seen = mean > 0 ? Math.log(Math.max(1, tally.squaredSeconds / succeeded / mean ** 2)) : 0;
  attempt.spread = Math.sqrt((seen * succeeded + attempt.spread ** 2 * GUESS_WEIGHT) / (succeeded + GUESS_WEIGHT));
  attempt.failureRate = (attempts - succeeded + attempt.failureRate * GUESS_WEIGHT) / (attempts + GUESS_WEIGHT);
  attempt.seconds = mean;
  attempt.basis = 'learned';
  if (!tally.exact) return;
  if (attempt.factor === 'tokens' && tally.costUsd > 0) attempt.costUsd = tally.costUsd / succeeded;
  if (tally.lists > 0) attempt.items = Math.round(tally.items / tally.lists);
}

export function attemptOf(task: Task, context: EstimateContext): AttemptEstimate {
  const attempt = guess(task, context);
  const { learned, catalog } = context;
  const { estimate, timeout = Infinity } = task;
  const worthRecalling = learned !== undefined && (task.forEach !== undefined || !toolOf(task, catalog)?.pure);
  if (worthRecalling) applyLearned(attempt, task, learned);
  attempt.seconds = Math.min(attempt.seconds, timeout);
  if (estimate) {
    const { duration, costUsd = attempt.costUsd, ...resources } = estimate;
    for (const field of ['tokens', 'cpu', 'memory', 'network', 'storage'] as const) {
      attempt[field] = resources[field] ?? attempt[field];
    }
    attempt.costUsd = Math.max(costUsd, declaredCost(task, catalog));
    if (duration !== undefined)
      Object.assign(attempt, { seconds: duration, spread: 0, failureRate: 0, basis: 'declared' });
  }
  attempt.ceilingUsd = Math.max(attempt.ceilingUsd, attempt.costUsd);
  return attempt;
}
