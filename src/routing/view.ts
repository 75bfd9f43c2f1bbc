import { type RoutedAgent, type Routing, type RoutingStep, selectedFor } from './routing.js';
import { fit, painter, paragraphs, section, type ViewOptions, widthOf } from '../views/style.js';
import { oneLine, plural } from '../text/format.js';

export function renderRouting(
  { routing_plan: plan, blocked_intents: blocked }: Routing,
  options: ViewOptions = {},
): string {
  const { bold, dim, cyan, yellow } = painter(options);
  const room = widthOf(options) - 6;

  function agentLines(routed: RoutedAgent): string[] {
    const { intent, agent, goal } = routed;
    const why = selectedFor(plan, routed)!;
    const name = why.sub_intent && why.sub_intent !== intent ? `${intent} (${why.sub_intent})` : intent;
    const confidence = why.needs_confirmation
      ? yellow(`${why.confidence}, to be confirmed`)
      : dim(String(why.confidence));
    return [
      `  ${bold(oneLine(name))} → ${cyan(oneLine(agent))}  ${confidence}`,
      `    ${fit(goal, room)}`,
      dim(`    ${fit(why.rationale, room)}`),
    ];
  }
  function stepLines({ order, mode, depends_on: after, agents }: RoutingStep): string[] {
    const notes = [
      ...(mode === 'parallel' ? ['in parallel'] : []),
      ...(after.length > 0 ? [`after ${after.join(' and ')}`] : []),
    ];
    return [[`Step ${order}`, ...notes].join(', '), ...agents.flatMap(agentLines)];
  }

  const intents = plan.steps.flatMap((step) => step.agents).length;
  const summary = `${plural(intents, 'intent')} in ${plural(plan.steps.length, 'step')}; ${oneLine(plan.synthesizer.agent)} writes the answer.`;
  const reasons = blocked.map(({ intent, blocked_reason: reason, fallback }) =>
    oneLine(`${intent}: ${reason}${fallback ? ` (fallback: ${fallback})` : ''}`),
  );
  return paragraphs(
    ...plan.steps.map(stepLines),
    section(
      yellow('Blocked'),
      reasons.map((reason) => `  ${reason}`),
    ),
    intents > 0 ? [summary] : [],
  );
}
