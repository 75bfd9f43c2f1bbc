// The run is the judge of who may answer. This only spares a person an answer that it would refuse.
import { mayAnswer } from '../../src/contract/identity.js';
import { GROUP_PREFIX } from '../../src/plan/groups.js';
import type { Waiting } from '../../src/contract/status.js';
import { approverName } from '../parts/labels.js';
import type { Viewer } from '../session.js';

export const isGate = ({ gate }: Waiting): boolean => gate !== undefined;

export const isStuck = ({ reason }: Waiting): boolean => reason === 'unknown-outcome' || reason === 'manual-retry';

/** The names under which the owner can answer, where the gate asks for others. */
export function namesFor({ approvers = [] }: Waiting, viewer: Viewer): string[] | undefined {
  const people = approvers.filter((name) => !name.startsWith(GROUP_PREFIX));
  return viewer.mayPose && people.some((name) => name !== viewer.name) ? people : undefined;
}

/** Why this person cannot answer, if they cannot. */
export function obstacle(question: Waiting, viewer: Viewer): string | undefined {
  const role = isGate(question) ? 'approver' : 'operator';
  if (!viewer.may(role)) return `It takes an ${role} to answer this, and your role is ${viewer.role}.`;
  const { approvers } = question;
  if (approvers && !namesFor(question, viewer) && !mayAnswer(question, viewer))
    return `Only ${new Intl.ListFormat('en', { type: 'disjunction' }).format(approvers.map(approverName))} can answer this.`;
  return undefined;
}

export function headline({ reason, taskId, message, edit }: Waiting): string {
  if (reason === 'review') return 'Run this plan?';
  if (reason === 'budget') return 'Raise the budget?';
  if (reason === 'unknown-outcome') return `Did ${taskId} take effect?`;
  if (reason === 'manual-retry') return `Try ${taskId} again?`;
  if (edit) return `Edited: ${edit.prompt || taskId}`;
  return message || `Approve ${taskId}?`;
}

/** Without what the page says in other ways, and what only the command line needs. */
export function reviewReasons({ message = '' }: Waiting): string {
  return message.replace(/^Run version .*?It needs review: /, '').replace(/ With --redo, [^.]*\./g, '');
}
