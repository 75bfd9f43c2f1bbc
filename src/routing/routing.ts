// The JSON that `route` prints. Its names are those of Phoenix OS, whose tools read it.

type AgentInputs = { user_needs: string; expects: string; probe_for: string[] };

export interface RoutedAgent {
  agent: string;
  intent: string;
  goal: string;
  inputs: AgentInputs;
}

export interface RoutingStep {
  order: number;
  /** How the agents within the step run. */
  mode: 'sequential' | 'parallel';
  depends_on: number[];
  agents: RoutedAgent[];
}

export interface SelectedIntent {
  intent: string;
  sub_intent?: string;
  confidence: number;
  needs_confirmation: boolean;
  added_by: 'detection' | 'model' | 'caller' | 'dependency' | 'fallback';
  matched_patterns: string[];
  signals_matched: string[];
  rationale: string;
  skills: string[];
  /** What it commonly leads to. Only a suggestion. */
  evolves_to: string[];
}

export interface RoutingPlan {
  id: string;
  created_at: string;
  query: string;
  confidence: number;
  steps: RoutingStep[];
  synthesizer: { agent: string; inputs: { combine_outputs?: true } };
  metadata: {
    intent_domain: string;
    sequencing_rules: string;
    replan_count: number;
    added_by_dependency?: string[];
    selected_intents: SelectedIntent[];
  };
}

export interface AgentAssignment {
  intent: string;
  agent: string;
  available: boolean;
  inputs: AgentInputs & { goal: string };
}

export interface BlockedIntent {
  intent: string;
  agent: string;
  blocked_reason: string;
  /** An available agent that could stand in. */
  fallback?: string;
}

export interface Routing {
  routing_plan: RoutingPlan;
  agent_assignments: AgentAssignment[];
  blocked_intents: BlockedIntent[];
}

/** An intent may be asked for twice. `selected_intents` begins with those of the steps, in their order. */
export function selectedFor({ steps, metadata }: RoutingPlan, routed: RoutedAgent): SelectedIntent | undefined {
  const alike = steps.flatMap(({ agents }) => agents).filter(({ intent }) => intent === routed.intent);
  return metadata.selected_intents.filter(({ intent }) => intent === routed.intent)[alike.indexOf(routed)];
}
