// Takes a phase through plan, run, verify and gaps in one run, and so within one budget. The folder says what is next.
import { z } from 'zod';
import { type CallContext, defineTool, type Tool } from '../../adapters/define-tool.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import { PlanwrightError } from '../../plan/failure.js';
import { isObject, type Json, jsonCopy, type JsonObject } from '../../plan/json.js';
import { plural } from '../../text/format.js';
import { deliveredFiles } from '../io/branch.js';
import { type Options, phaseOptions } from '../options.js';
import { isFinished, realPlans } from '../project.js';
import { findTarget } from './request.js';
import { TRAITS } from './steps.js';

const ROUNDS = 2;

type Verb = 'plan' | 'run' | 'verify' | 'gaps';

interface Memo {
  taken: Verb[];
  findings?: JsonObject;
}

async function advance(services: Services, options: Options, { resumed, handOver }: CallContext): Promise<Json> {
  const root = await resolveInside(services, options.dir, 'enter');
  const { phase } = findTarget({ options, root, delivered: await deliveredFiles(services, root, options.branch) });
  const memo: Memo = { taken: [], ...resumed?.memo };
  const last = memo.taken.at(-1);
  const [{ output } = { output: null }] = Object.values(resumed?.results ?? {});
  const findings = last === 'verify' && isObject(output) ? output : memo.findings;
  const times = (verb: Verb): number => memo.taken.filter((it) => it === verb).length;
  const take = (verb: Verb): null => {
    if (!handOver) throw new PlanwrightError('bad-input', 'This tool works only as a task of a plan.');
    const inputs = { goal: `Phase ${phase.number}: ${verb}`, strategy: `phase-${verb}`, options: jsonCopy(options) };
    return handOver({
      tasks: [{ taskId: `${verb}-${times(verb) + 1}`, type: 'workflow', inputs }],
      memo: jsonCopy({ taken: [...memo.taken, verb], findings }),
    });
  };
  const stop = (note?: string): Json => ({ ...findings, notes: [findings?.['notes'] ?? [], note ?? []].flat() });

  const plans = realPlans(phase);
  if (plans.length === 0 && last === undefined) return take('plan');
  if (last === 'verify') {
    if (findings?.['status'] !== 'gaps_found') return stop();
    const { rounds = ROUNDS } = options;
    return times('gaps') < rounds
      ? take('gaps')
      : stop(`Gaps are left after ${plural(rounds, 'round')} of closing them.`);
  }
  if (last !== 'run' && plans.some(({ id }) => !isFinished(phase, id))) return take('run');
  return last === 'gaps' ? stop('No plan could be written for these gaps.') : take('verify');
}

export function autoTool(services: Services): Tool {
  return defineTool({
    ...TRAITS,
    name: 'phase_auto',
    description: 'Plans, runs and verifies a phase, and closes its gaps, until it passes or needs a person.',
    input: z.object({ options: z.record(z.string(), z.unknown()) }),
    run: ({ options }, context) => advance(services, phaseOptions.parse(options), context),
  });
}
