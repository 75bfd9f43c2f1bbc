import { z } from 'zod';
import { json, scalar } from '../fields.js';
import { always, defineTaskType, fields, TEXT } from './definition.js';
import { type StepFields, textInput, words } from './step.js';

const READING_METHODS = new Set(['GET', 'HEAD', 'OPTIONS']);
const ORIGIN = /^\w+:\/\/[^/?#]*/;

const methodOf = (step: StepFields): string => textInput(step, 'method') ?? 'GET';

export const http = defineTaskType({
  name: 'http',
  inputs: z.strictObject({
    method: z.enum(['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE']).optional().describe('Default `GET`.'),
    url: z.string().describe('On an allowed host.'),
    headers: z.record(z.string(), scalar).optional().describe('By name.'),
    body: json.optional().describe('Text, or a value to send as `Content-Type` says.'),
    encoding: z.enum(['utf8', 'base64']).optional().describe('With base64, a text body stands for bytes.'),
    replyEncoding: z.enum(['base64']).optional().describe("Gives the reply's exact bytes, whatever its type."),
    okStatuses: z.array(z.number().int()).optional().describe('Error statuses that count as success, such as [404].'),
  }),
  cost: () => ({
    by: 'declaration',
    factor: 'tools',
    usual: { seconds: 0.5, spread: 0.6, failureRate: 0.02, cpu: 0.05, memory: 16, network: 0.1 },
  }),
  denial: {
    byName: true,
    runsProgram: false,
    callsOut: always,
    writes: (step) => !READING_METHODS.has(methodOf(step).toUpperCase()),
  },
  text: { code: 'none', secrets: ['url', 'headers', 'body'] },
  describe: (step) => words(methodOf(step), textInput(step, 'url')),
  payload: ['body'],
  output: () => fields({ status: {}, headers: {}, body: {}, encoding: TEXT, charset: TEXT, cookies: {}, fields: {} }),
  needs: (step) => ({ url: textInput(step, 'url') }),
  similarityKey: (step) => `http ${methodOf(step)} ${ORIGIN.exec(textInput(step, 'url') ?? '')?.[0]}`,
  offer: ({ hosts, permitted }) =>
    hosts.length > 0 &&
    permitted && {
      description: `Sends a request to ${hosts.join(', ')}`,
      required: { method: { ...TEXT, enum: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] }, url: TEXT },
      optional: { headers: { type: 'object' }, body: {} },
      gives: ['status', 'body'],
    },
  asUndo: 'suggested',
});
