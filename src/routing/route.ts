// Routes a query: reads the domain and the rules, keeps the trained classifier, and saves the routing plan.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import type { Model } from '../engine/model.js';
import { type Checked, type Diagnostic, hasErrors, warning } from '../plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../plan/failure.js';
import { sha256 } from '../plan/hash.js';
import { decodeText } from '../sources/document/index.js';
import { buildRouting } from './build.js';
import { CLASSIFIER_VERSION, type Classify, classifyWith, trainClassifier, trainingExamples } from './classifier.js';
import { findIntent, type IntentDomain, unknownIntent } from './domain.js';
import { identifyIntents, orFallback, type Selection } from './identify.js';
import { MARKDOWN_BYTES, NO_DEFINITIONS, readIntentDomain, readSelected } from './read.js';
import type { Routing } from './routing.js';
import { BUILT_IN_RULES, PRIORITY_RULES, readRules, type SequencingRules } from './rules.js';
import { withLogRow } from './state-log.js';
import { openEncoder } from '../adapters/encoder.js';
import { readBytes, writeAtomically } from '../adapters/files.js';
import { createHome, homeOf } from '../adapters/home.js';

export interface RouteOptions {
  query: string;
  /** The intent domain: Markdown, YAML or JSON. */
  intents: string;
  /** Default: `sequencing-rules.md` beside the domain, or else the built-in rules. */
  rules?: string;
  /** The agents that are available. Default: all that the domain names. */
  agents?: string[];
  /** Intents that were already chosen: names or entries, by themselves or under `selected_intents`. */
  selected?: unknown;
  /** Intents that an earlier step pointed to. Each is a little likelier. */
  hints?: string[];
  synthesizer?: string;
  replanCount?: number;
  /** The folder in which to save the routing plan and log it. */
  stm?: string;
  /** Asked for a second opinion when the rules are unsure. */
  model?: Model;
  /** A sentence encoder's name or folder, for a domain with examples. */
  encoder?: string;
  /** Paths are relative to it. Default: the current folder. */
  workspace?: string;
  env?: NodeJS.ProcessEnv;
}

export interface RouteResult {
  routing: Routing;
  /** An error means that the request is over a limit, and that `routing` covers only a part of it. */
  diagnostics: Diagnostic[];
  /** Where the routing plan was saved. */
  saved?: string;
}

const QUERY_LENGTH = 8000;
const DOMAIN_BYTES = 32 * 1024 * 1024;
const RULES_FILE = 'sequencing-rules.md';

function keepingWarnings<T>(checked: Checked<T>, warnings: Diagnostic[]): T {
  warnings.push(...checked.diagnostics);
  return valueOf(checked);
}

/** `@memory/x` is `memory/x`, as Phoenix OS recipes write it. */
function resolvePath(given: string, workspace: string): string {
  return resolve(workspace, given.replace(/^@memory\//, `memory${sep}`));
}

async function readDomainBytes(given: string, workspace: string): Promise<Buffer> {
  try {
    return await readBytes(resolvePath(given, workspace), DOMAIN_BYTES);
  } catch (cause) {
    if (!(cause instanceof PlanwrightError)) throw cause;
    throw new PlanwrightError('no-intents', `${NO_DEFINITIONS}. ${cause.message}`, { hint: cause.hint, cause });
  }
}

async function rulesFor(
  options: RouteOptions,
  workspace: string,
  warnings: Diagnostic[],
): Promise<[source: string, rules: SequencingRules]> {
  const source = options.rules ?? join(dirname(options.intents), RULES_FILE);
  const path = resolvePath(source, workspace);
  if (existsSync(path)) return [source, readRules(decodeText(await readBytes(path, MARKDOWN_BYTES)))];
  if (options.rules === undefined) return ['built-in', BUILT_IN_RULES];
  const message = `The sequencing rules ${source} were not found, so the intents are ordered by priority.`;
  warnings.push(warning('rules-not-found', message, { hint: 'Check the path.' }));
  return ['priority', PRIORITY_RULES];
}

/** The cache only saves time: one that is damaged or cannot be written is done without. */
async function classifierFor(
  domain: IntentDomain,
  content: Buffer,
  { encoder: id, workspace = process.cwd(), env = process.env }: RouteOptions,
  warnings: Diagnostic[],
): Promise<Classify | undefined> {
  const examples = trainingExamples(domain);
  if (examples.length === 0) return undefined;
  const { value: encoder, diagnostics = [] } = id === undefined ? {} : await openEncoder(id, { workspace, env });
  warnings.push(...diagnostics);
  const home = homeOf(workspace, env);
  const key = [content, ...(encoder ? [encoder.id] : [])].map((part) => sha256(part)).join('.');
  const path = join(home, 'classifiers', `${key}.v${CLASSIFIER_VERSION}.json`);
  try {
    return classifyWith(JSON.parse(await readFile(path, 'utf8')), encoder);
  } catch {
    const classifier = await trainClassifier(examples, encoder);
    await createHome(home)
      .then(() => writeAtomically(path, JSON.stringify(classifier)))
      .catch(() => {});
    return classifyWith(classifier, encoder);
  }
}

async function identify(
  options: RouteOptions,
  domain: IntentDomain,
  classify: Classify | undefined,
  warnings: Diagnostic[],
): Promise<Selection[]> {
  const { query, hints = [], model } = options;
  const unknown = hints.filter((hint) => !findIntent(domain, hint));
  if (unknown.length > 0) throw PlanwrightError.from(unknown.map((hint) => unknownIntent(domain, hint, 'A hint')));
  const found = await identifyIntents(query, domain, { classify, hints });
  if (!model) return found;
  const { secondOpinion } = await import('./second-opinion.js');
  const { selections, diagnostics } = await secondOpinion(model, query, domain, found);
  warnings.push(...diagnostics);
  return selections;
}

async function save(folder: string, { routing_plan: plan }: Routing, complete: boolean): Promise<string> {
  const path = join(folder, 'outputs', `routing-plan-${plan.created_at.replace(/[:.]/g, '-')}.json`);
  await writeAtomically(path, `${JSON.stringify(plan, null, 2)}\n`);
  const log = join(folder, 'state.md');
  const text = existsSync(log) ? decodeText(await readBytes(log)) : '';
  await writeAtomically(log, withLogRow(text, plan, complete && plan.steps.length > 0 ? 'complete' : 'blocked'));
  return path;
}

function checkQuery(query: string): void {
  if (query.trim() === '') throw new PlanwrightError('usage', 'The query is empty.', { hint: 'Say what you want.' });
  if (query.length <= QUERY_LENGTH) return;
  throw new PlanwrightError('too-large', `The query has ${query.length} characters; the limit is ${QUERY_LENGTH}.`, {
    hint: 'Route the request alone, and give the agents the rest as a file.',
  });
}

/** Maps a query to intents and agents, and puts them in order. It needs no server, and no model unless given one. */
export async function route(options: RouteOptions): Promise<RouteResult> {
  const { query, intents, selected, stm, workspace = process.cwd() } = options;
  checkQuery(query);
  const warnings: Diagnostic[] = [];
  const content = await readDomainBytes(intents, workspace);
  const domain = keepingWarnings(readIntentDomain(content, intents), warnings);
  const [source, rules] = await rulesFor(options, workspace, warnings);
  const found =
    selected === undefined
      ? await identify(options, domain, await classifierFor(domain, content, options, warnings), warnings)
      : keepingWarnings(await readSelected(selected, query, domain), warnings);
  const { agents, synthesizer, replanCount } = options;
  const request = { query, domain, rules, agents, synthesizer, replanCount, now: new Date() };
  const built = buildRouting({
    ...request,
    selections: orFallback(found, domain),
    sources: { domain: intents, rules: source },
  });
  const saved =
    stm === undefined ? undefined : await save(resolve(workspace, stm), built.routing, !hasErrors(built.diagnostics));
  return { routing: built.routing, diagnostics: [...warnings, ...built.diagnostics], saved };
}
