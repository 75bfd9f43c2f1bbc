// What the operator uses of the client, through `planwright serve`, where each person has a token.
import { remoteRuns } from '../../cli/remote/runs.js';
import { OPERATOR } from './jobs.js';

const PEOPLE = [OPERATOR, 'finance', 'legal', 'stranger'];
const tokenOf = (name: string) => `${name}-0123456789abcdef0123456789`;
const variableOf = (name: string) => `TOKEN_${name.toUpperCase()}`;

export const API_SETTINGS = {
  config: {
    server: {
      tokens: Object.fromEntries(PEOPLE.map((name) => [name, { env: variableOf(name), role: 'operator' }])),
      limits: { requestsPerMinute: 100_000 },
    },
  },
  env: {
    PLANWRIGHT_SIGNING_KEY: 'a-signing-key-that-only-tests-use-0123456789',
    ...Object.fromEntries(PEOPLE.map((name) => [variableOf(name), tokenOf(name)])),
  },
};

export function clientThrough(url: string) {
  const as = (name = OPERATOR) => remoteRuns({ url, name, token: tokenOf(name) });
  function run(id: string) {
    const answering = (verb: string) => (taskId, answer) => as(answer.by).run(id)[verb](taskId, answer);
    return Object.assign(as().run(id), { approve: answering('approve'), reject: answering('reject') });
  }
  return { start: as().start, run };
}
