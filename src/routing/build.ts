// From selected intents to a routing plan: agents, prerequisites, limits and steps.
import { type Diagnostic, error, warning } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { sha256 } from '../plan/hash.js';
import { didYouMean } from '../plan/suggest.js';
import { type IntentDomain, namedAgents } from './domain.js';
import { designReviewed, writeGoal } from './goals.js';
import { needsConfirmation, type Selection } from './identify.js';
import type { AgentAssignment, BlockedIntent, RoutedAgent, Routing, SelectedIntent } from './routing.js';
import type { SequencingRules } from './rules.js';
import { type Prerequisites, sequenceIntents, withPrerequisites } from './sequence.js';

export interface RoutingRequest {
  query: string;
  selections: Selection[];
  domain: IntentDomain;
  rules: SequencingRules;
  /** Default: all that the domain names. */
  agents?: string[];
  /** Default: the available agent that serves most intents. */
  synthesizer?: string;
  replanCount?: number;
  /** Where the domain and the rules came from. */
  sources: { domain: string; rules: string };
  now: Date;
}

const UNAVAILABLE = 'Agent not available';

function candidateAgents({ intent, sub }: Selection): string[] {
  return sub && sub.agent.length > 0 ? sub.agent : intent.agent;
}

function chooseAgent(one: Selection, { agents, domain }: RoutingRequest): { agent: string; available: boolean } {
  const candidates = candidateAgents(one);
  const agent = agents
    ? candidates.find((name) => agents.includes(name))
    : (candidates.find((name) => !domain.plannedAgents.includes(name)) ?? candidates[0]);
  return { agent: agent ?? candidates[0] ?? '', available: agent !== undefined };
}

/** The available agents, those that serve most intents first. */
function generalists({ agents, domain }: RoutingRequest): string[] {
  const named = namedAgents(domain);
  return agents ? [...named.filter((name) => agents.includes(name)), ...agents] : named;
}

function fallbackFor({ intent }: Selection, request: RoutingRequest): string | undefined {
  const available = generalists(request);
  const relatives = [...intent.agent, ...intent.subIntents.flatMap((sub) => sub.agent)];
  return relatives.find((name) => available.includes(name)) ?? available[0];
}

const intentName = ({ intent, sub }: Selection): string => (sub ?? intent).name;

/** Each request is taken with all that it needs, or blocked; the higher priority gets the room under the limit. */
function admit(
  request: RoutingRequest,
  needs: Prerequisites,
): { routed: Selection[]; blocked: Map<Selection, string>; excess: boolean } {
  const { selections, domain, rules } = request;
  const routed = new Set<Selection>();
  const blocked = new Map<Selection, string>();
  let excess = false;
  for (const one of selections.toSorted(
    (a, b) => domain.intents.indexOf(a.intent) - domain.intents.indexOf(b.intent),
  )) {
    const group = new Set([one]);
    for (const member of group) for (const needed of needs.get(member)!) group.add(needed);
    const missing = [...group].find((member) => !chooseAgent(member, request).available);
    if (missing) {
      blocked.set(missing, UNAVAILABLE);
      if (missing !== one) blocked.set(one, `Requires ${intentName(missing)}, which is blocked`);
    } else if (new Set([...routed, ...group]).size > rules.maxIntents) {
      blocked.set(one, `Exceeds max intents (${rules.maxIntents}): narrow the scope of the request`);
      excess = true;
    } else for (const member of group) routed.add(member);
  }
  // A map's loop also meets what is added to it, so that blocking spreads. Past the limit nothing runs anyway.
  for (const [lost] of excess ? [] : blocked) {
    for (const one of routed) {
      if (designReviewed(one, selections) !== lost && !needs.get(one)!.includes(lost)) continue;
      routed.delete(one);
      blocked.set(one, `Requires ${intentName(lost)}, which is blocked`);
    }
  }
  return { routed: [...new Set([...selections, ...routed])].filter((one) => routed.has(one)), blocked, excess };
}

function checkRequest({ selections, rules, replanCount = 0, domain }: RoutingRequest): void {
  if (replanCount > rules.maxReplans) {
    const message = `Exceeds max replans (${rules.maxReplans}): this would be replan ${replanCount}.`;
    throw new PlanwrightError('too-many-replans', message, {
      hint: 'Ask the user how to go on, and route their answer as a new query.',
    });
  }
  if (selections.length === 0) {
    const message = `No intent fits the query with a confidence of ${domain.thresholds.confirm} or more.`;
    throw new PlanwrightError('no-intent', message, {
      hint: 'Say what you want in other words, or give the domain a fallback intent.',
    });
  }
}

function chooseSynthesizer(request: RoutingRequest, diagnostics: Diagnostic[]): string {
  const { synthesizer } = request;
  const available = generalists(request);
  if (synthesizer !== undefined && !available.includes(synthesizer)) {
    const message = `The synthesizer "${synthesizer}" is not among the agents of this routing.`;
    diagnostics.push(warning('unknown-synthesizer', message, { hint: didYouMean(synthesizer, available) }));
  }
  return synthesizer ?? available[0] ?? '';
}

/** An error among the diagnostics means that the routing leaves out part of the request, and should not be run. */
export function buildRouting(request: RoutingRequest): { routing: Routing; diagnostics: Diagnostic[] } {
  checkRequest(request);
  const { query, domain, rules, sources } = request;
  const needs = withPrerequisites(request.selections, domain, query);
  const { routed, blocked, excess } = admit(request, needs);
  const steps = sequenceIntents(routed, needs, domain, rules);
  const all = [...new Set([...steps.flatMap((step) => step.members), ...blocked.keys()])];

  // A sub-intent goes by its parent's name, unless that would be ambiguous or it was asked for by its own.
  const selectionLabel = (one: Selection): string =>
    one.byOwnName || all.some((other) => other.intent === one.intent && other.sub !== one.sub)
      ? intentName(one)
      : one.intent.name;
  const routedAgent = (one: Selection): RoutedAgent => ({
    agent: chooseAgent(one, request).agent,
    intent: selectionLabel(one),
    goal: writeGoal(one, request.selections, query),
    inputs: {
      user_needs: one.intent.userNeeds ?? '',
      expects: one.intent.expects ?? '',
      probe_for: one.intent.probeFor,
    },
  });
  const assignment = (one: Selection): AgentAssignment => {
    const { intent, agent, goal, inputs } = routedAgent(one);
    return { intent, agent, available: chooseAgent(one, request).available, inputs: { goal, ...inputs } };
  };
  const selected = (one: Selection): SelectedIntent => ({
    intent: selectionLabel(one),
    ...(one.sub && { sub_intent: one.sub.name }),
    confidence: one.confidence,
    needs_confirmation: needsConfirmation(one, domain),
    added_by: one.addedBy,
    matched_patterns: one.patterns,
    signals_matched: one.signals,
    rationale: one.rationale,
    skills: one.sub?.skills.length ? one.sub.skills : one.intent.skills,
    evolves_to: one.intent.evolvesTo,
  });
  const blockedIntents = [...blocked].map(([one, reason]): BlockedIntent => {
    const fallback = reason === UNAVAILABLE ? fallbackFor(one, request) : undefined;
    return {
      intent: selectionLabel(one),
      agent: chooseAgent(one, request).agent,
      blocked_reason: reason,
      ...(fallback && { fallback }),
    };
  });

  const diagnostics = blockedIntents.map(({ intent, agent, blocked_reason: reason, fallback }) =>
    warning(
      'intent-blocked',
      `The intent "${intent}" is blocked. ${reason}${reason === UNAVAILABLE && agent ? `: ${agent}` : ''}.`,
      {
        hint: fallback && `${fallback} could stand in: add it to the intent's agents in the domain.`,
      },
    ),
  );
  if (excess) {
    const message = `The query needs more than ${rules.maxIntents} intents: ${all.map(selectionLabel).join(', ')}.`;
    diagnostics.push(
      error('too-many-intents', message, { hint: 'Narrow the scope, or split it into several queries.' }),
    );
  }
  const counted = routed.length > 0 ? routed : all;
  const added = routed.filter(({ addedBy }) => addedBy === 'dependency').map(selectionLabel);
  const createdAt = request.now.toISOString();
  const replanCount = request.replanCount ?? 0;
  const routing: Routing = {
    routing_plan: {
      id: `plan-${createdAt.slice(0, 10)}-${sha256(JSON.stringify([query, all.map(assignment), replanCount])).slice(0, 6)}`,
      created_at: createdAt,
      query,
      confidence: Math.round((counted.reduce((sum, one) => sum + one.confidence, 0) / counted.length) * 1000) / 1000,
      steps: steps.map(({ members, after }, index) => ({
        order: index + 1,
        mode: members.length > 1 ? 'parallel' : 'sequential',
        depends_on: after.map((earlier) => earlier + 1),
        agents: members.map(routedAgent),
      })),
      synthesizer: {
        agent: chooseSynthesizer(request, diagnostics),
        inputs: routed.length > 1 ? { combine_outputs: true } : {},
      },
      metadata: {
        intent_domain: sources.domain,
        sequencing_rules: sources.rules,
        replan_count: replanCount,
        ...(added.length > 0 && { added_by_dependency: added }),
        selected_intents: all.map(selected),
      },
    },
    agent_assignments: all.map(assignment),
    blocked_intents: blockedIntents,
  };
  return { routing, diagnostics };
}
