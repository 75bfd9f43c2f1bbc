import { z } from 'zod';
import { json } from '../fields.js';
import { always, defineTaskType, fields, LIST, never, TEXT } from './definition.js';
import { textInput } from './step.js';

const WRITING_QUERY = /^\s*(insert|update|delete|create|drop|alter|truncate|replace|merge)\b/i;

/** The codes that every driver fails with. */
export const QUERY_CODES = {
  busy: 'sql-busy',
  failed: 'sql-error',
  interrupted: 'sql-interrupted',
  unreachable: 'sql-unreachable',
} as const;

export const database = defineTaskType({
  name: 'sql',
  inputs: z.strictObject({
    connection: z.string().describe('A configured connection.'),
    query: z.string().describe('One statement, with no expression.'),
    params: z.array(json).optional().describe('Values for `?` or `$1`.'),
  }),
  cost: () => ({
    by: 'declaration',
    factor: 'tools',
    usual: { seconds: 0.2, spread: 0.8, failureRate: 0.01, cpu: 0.1, memory: 32, network: 0.1 },
  }),
  denial: { byName: true, runsProgram: false, callsOut: never, writes: always },
  text: {
    code: { input: 'query', instead: 'Write a placeholder in the query, and pass the value in "params".' },
    secrets: ['params'],
  },
  describe: (step) => `${textInput(step, 'connection') ?? ''}: ${textInput(step, 'query') ?? ''}`,
  payload: ['params'],
  synonyms: { query: ['sql'] },
  output: () => fields({ rows: LIST, rowCount: {} }),
  needs(step) {
    const name = textInput(step, 'connection');
    const writing = WRITING_QUERY.test(textInput(step, 'query') ?? '');
    return name === undefined ? {} : { connection: { name, writing } };
  },
  offer: ({ connections, permitted }) =>
    connections.length > 0 &&
    permitted && {
      description: 'Runs a query. Values go in params',
      required: { connection: { ...TEXT, enum: connections }, query: TEXT },
      optional: { params: { ...LIST, items: {} } },
      gives: ['rows', 'rowCount'],
    },
  asUndo: 'suggested',
});
