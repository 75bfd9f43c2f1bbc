import { z } from 'zod';
import { count, json, names } from '../fields.js';
import { GROUP_PREFIX } from '../groups.js';
import { asText } from '../json.js';
import { duration } from '../units.js';
import { defineTaskType, fields, HARMLESS, LIST, TEXT } from './definition.js';
import { invalidInput, textInput } from './step.js';

export const approval = defineTaskType({
  name: 'approval',
  inputs: z.strictObject({
    prompt: z.string().optional().describe('The question.'),
    data: json.optional().describe('What is shown, and may be edited.'),
    approvers: names.max(100).optional().describe('Names, and groups as `group:NAME`.'),
    selfApproval: z.boolean().optional().describe('`false` bars whoever started the run.'),
    quorum: count.max(100).optional().describe('How many must approve.'),
    expiresIn: duration.optional().describe('How long it stays open.'),
  }),
  cost: () => ({ by: 'person' }),
  denial: HARMLESS,
  text: { code: 'none', secrets: [], prose: ['prompt'] },
  describe: (step) => textInput(step, 'prompt') ?? '',
  rules({ quorum, approvers }) {
    const people = Array.isArray(approvers) ? new Set(approvers).size : 0;
    const hasGroup = Array.isArray(approvers) && approvers.some((name) => asText(name).startsWith(GROUP_PREFIX));
    if (typeof quorum !== 'number' || hasGroup || people === 0 || quorum <= people) return [];
    const message = `A quorum of ${quorum} cannot be reached by ${people} approver(s).`;
    return invalidInput(message, `Write a team as ${GROUP_PREFIX}NAME, name more approvers, or lower it.`, 'quorum');
  },
  output: () => fields({ by: {}, comment: {}, data: {} }),
  offer: () => ({
    description: 'Waits for a person. Only if the goal asks for a sign-off',
    required: { prompt: TEXT },
    optional: {
      data: { description: 'What is to be approved. Later tasks read it from this task, as people may edit it' },
      approvers: { ...LIST, items: TEXT, description: `Names. A team or a department is ${GROUP_PREFIX}NAME` },
      quorum: { type: 'integer', description: 'How many people must approve' },
      expiresIn: { ...TEXT, description: 'Such as 24h' },
    },
    gives: ['comment', 'data'],
  }),
  takesNoSlot: true,
  isGate: true,
  asUndo: 'refused',
});
