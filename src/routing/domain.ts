// An intent domain: what a user may want, how to recognise it, and who serves it.
import { z } from 'zod';
import { type Diagnostic, error, warning } from '../plan/diagnostics.js';
import { suggest } from '../plan/suggest.js';

const texts = z.array(z.string()).default([]);
const name = z.string().trim().min(1).max(100);
const share = z.number().min(0).max(1);

const route = {
  name,
  agent: texts.describe('Who serves it. Of several, the first that is available.'),
  skills: texts,
  examples: texts.describe('Things that users have said when they wanted this.'),
};

const subIntentSchema = z.strictObject({ ...route, keywords: texts });

const intentSchema = z.strictObject({
  ...route,
  description: z.string().optional().describe('For readers, and for the model that gives a second opinion.'),
  patterns: texts.describe('Phrases in which `X`, `Y` and `...` stand for any words.'),
  signals: texts.describe('Circumstances that make it likelier. Quoted phrases are looked for in the query.'),
  userNeeds: z.string().optional(),
  expects: z.string().optional(),
  probeFor: texts,
  requiresFirst: texts,
  requiresFirstIfVague: texts,
  conflictsWith: texts.describe('Intents that it never runs beside; `*` is all others.'),
  evolvesTo: texts.describe('Suggested afterwards, never added.'),
  uses: texts.describe('Resources. Intents that share one never run together.'),
  subIntents: z.array(subIntentSchema).default([]),
});

export const intentDomainSchema = z.strictObject({
  $schema: z.string().optional(),
  intents: z.array(intentSchema).min(1).max(1000).describe('Highest priority first.'),
  outOfScope: texts.describe('Examples of what no intent covers.'),
  fallback: z.string().optional().describe('Chosen when nothing else is. Default `clarify`, if there is one.'),
  thresholds: z.strictObject({ select: share.default(0.8), confirm: share.default(0.5) }).prefault({}),
  plannedAgents: texts.describe('Agents that do not exist yet. Another agent of the same intent is preferred.'),
});

export type IntentDomain = z.output<typeof intentDomainSchema>;
export type Intent = z.output<typeof intentSchema>;
export type SubIntent = z.output<typeof subIntentSchema>;

export interface Target {
  intent: Intent;
  sub?: SubIntent;
}

function allTargets(domain: IntentDomain): Target[] {
  return domain.intents.flatMap((intent) => [{ intent }, ...intent.subIntents.map((sub) => ({ intent, sub }))]);
}

/** Finds an intent or a sub-intent, whatever the letter case. */
export function findIntent(domain: IntentDomain, wanted: string): Target | undefined {
  return allTargets(domain).find(({ intent, sub }) => (sub ?? intent).name.toLowerCase() === wanted.toLowerCase());
}

export function fallbackIntent(domain: IntentDomain): Intent | undefined {
  return findIntent(domain, domain.fallback ?? 'clarify')?.intent;
}

/** Every agent that the domain names, the one that serves most intents first. */
export function namedAgents(domain: IntentDomain): string[] {
  const counts = new Map<string, number>();
  for (const agent of allTargets(domain).flatMap(({ intent, sub }) => (sub ?? intent).agent)) {
    counts.set(agent, (counts.get(agent) ?? 0) + 1);
  }
  return [...counts].toSorted((a, b) => b[1] - a[1]).map(([agent]) => agent);
}

export function unknownIntent(domain: IntentDomain, wanted: string, where: string): Diagnostic {
  const names = allTargets(domain).map(({ intent, sub }) => (sub ?? intent).name);
  const hint = suggest(wanted, names);
  return error('unknown-intent', `${where} names "${wanted}", which is not an intent of the domain.`, { hint });
}

export function checkDomain(domain: IntentDomain): Diagnostic[] {
  const found: Diagnostic[] = [];
  const names = new Set<string>();
  for (const { intent, sub } of allTargets(domain)) {
    const defined = (sub ?? intent).name;
    const path = ['intents', domain.intents.indexOf(intent)];
    if (names.has(defined.toLowerCase())) {
      found.push(error('duplicate-intent', `The intent "${defined}" is defined twice.`, { path, hint: 'Rename one.' }));
    }
    names.add(defined.toLowerCase());
    if ((sub ?? intent).agent.length + (sub ? intent.agent : intent.subIntents).length === 0) {
      const hint = 'Name an agent for it; until then it is blocked.';
      found.push(warning('no-agent', `The intent "${defined}" routes to no agent.`, { path, hint }));
    }
  }
  for (const [index, intent] of domain.intents.entries()) {
    const related = [...intent.requiresFirst, ...intent.requiresFirstIfVague, ...intent.conflictsWith];
    for (const other of related.filter((one) => one !== '*' && !names.has(one.toLowerCase()))) {
      // A missing prerequisite would be skipped; a conflict with a missing intent can never arise.
      const severity = intent.conflictsWith.includes(other) ? 'warning' : 'error';
      found.push({ ...unknownIntent(domain, other, `"${intent.name}"`), severity, path: ['intents', index] });
    }
  }
  if (domain.fallback !== undefined && !fallbackIntent(domain)) {
    found.push({ ...unknownIntent(domain, domain.fallback, 'The fallback'), path: ['fallback'] });
  }
  if (domain.thresholds.confirm > domain.thresholds.select) {
    const details = { path: ['thresholds'], hint: 'Swap them.' };
    found.push(error('bad-thresholds', 'The threshold to confirm is above the threshold to select.', details));
  }
  return found;
}
