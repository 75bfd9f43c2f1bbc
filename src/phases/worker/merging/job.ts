// What the merges of a plan and of a todo have in common.
import { z } from 'zod';
import type { CallContext } from '../../../adapters/define-tool.js';
import type { Services } from '../../../adapters/services.js';
import type { Ruling } from '../../diff-judge.js';
import type { Worktree } from '../../io/worktree.js';
import type { PlanReport } from '../../summary.js';
import type { Mandate } from '../../yardsticks.js';
import type { Examination, Examined } from '../proof.js';
import { place, repairing } from '../steps.js';

export const common = {
  ...place,
  ...repairing,
  check: z.string().optional(),
  setup: z.string().optional(),
  /** The locked decisions, constraints and deferrals, and the model that reads the diff against them. */
  agreed: z.array(z.object({ id: z.string(), text: z.string() })).default([]),
  judge: z.string().optional(),
};

/** Each finding is tied to what it was made of, and is void once that changes. */
export interface Memo {
  steps: number;
  repairs: number;
  checked?: { tree: string; result: Examined };
  judged?: { diff: string; ruling?: Ruling };
  approval?: { of: string; by?: string };
}

export interface Job extends Pick<Examination, 'claims' | 'artifacts'> {
  services: Services;
  context: CallContext;
  input: z.output<z.ZodObject<typeof common>>;
  tree: Worktree;
  root: string;
  id: string;
  /** Such as "Plan 02-01". */
  label: string;
  title: string;
  mandate: Mandate;
  /** What else a person must accept, by the file that it is about, if any. */
  doubts(examined: Examined): Promise<[path: string, sentence: string][]>;
}

export type Proof = Pick<PlanReport, 'check' | 'idle' | 'ruling' | 'accepted' | 'repairs'> & { changed: string[] };
