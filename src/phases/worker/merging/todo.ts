import { z } from 'zod';
import type { CallContext } from '../../../adapters/define-tool.js';
import type { Services } from '../../../adapters/services.js';
import { admissionsIn } from '../../admissions.js';
import type { Examined } from '../proof.js';
import { texts, worktreeFor } from '../steps.js';
import { common } from './job.js';
import { merge } from './merge.js';

export const todoInput = z.object({ ...common, title: z.string(), text: z.string(), files: texts });

export async function mergeTodo(
  services: Services,
  input: z.output<typeof todoInput>,
  context: CallContext,
): Promise<object | null> {
  const { tree, root } = await worktreeFor(services, input);
  const admitted = async (): Promise<string[]> =>
    Object.values((await tree.notes.read()).said)
      .flat()
      .flatMap(admissionsIn);
  async function doubts({ check }: Examined): Promise<[string, string][]> {
    const reasons = [
      (await tree.changes()).size === 0 && 'The agent changed nothing.',
      !check && 'The project has no test command that could check the work.',
      check?.isBlind &&
        `\`${check.command}\` failed before and shows no test that passes, so it cannot check the work.`,
    ];
    return reasons.flatMap((reason): [string, string][] => (reason ? [['', reason]] : []));
  }
  const mandate = { files: input.files, text: input.text, commands: [] };
  const job = { services, context, input, tree, root, mandate, doubts, claims: [], artifacts: [] };
  return merge({ ...job, id: 'todo', label: 'Todo', title: input.title }, async ({ check }) => ({
    check: check?.command ?? null,
    issues: [
      ...(await admitted()),
      ...(check?.failedBefore ?? []).map((name) => `It failed before this todo: ${name}`),
    ],
  }));
}
