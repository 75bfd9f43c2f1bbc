// The OpenAPI document, made from the routes and their operations.
import { z } from 'zod';
import { VERSION } from '../src/adapters/version.js';
import type { JsonObject } from '../src/plan/json.js';
import { API, CLAIMS } from './api.js';
import { VERDICT_STATUS } from './replies.js';
import { RESULTS } from './results.js';
import { type Route, ROUTES } from './routes.js';

/** They name files, which the server refuses to read. */
const LOCAL_FIELDS = ['file', 'inputFiles', 'problem'];

const named = (name: string): object => ({ $ref: `#/components/schemas/${name}` });
const json = (description: string, schema: object = {}): object => ({
  description,
  content: { 'application/json': { schema } },
});
const inPath = (name: string): object => ({ name, in: 'path', required: true, schema: { type: 'string' } });
const publicPath = (path: string): string => path.replace('{run}', '{id}');

const REFUSALS = {
  400: json('The request is not valid.', named('Failure')),
  401: json('It has no valid credential.', named('Failure')),
  403: json("The caller's role is too small.", named('Failure')),
  413: json('It is too large.', named('Failure')),
  429: json('There were too many. See Retry-After.', named('Failure')),
  default: json('Any other failure.', named('Failure')),
};

function schemaOf(type: z.ZodType): JsonObject {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io: 'input', unrepresentable: 'any' });
  return schema as JsonObject;
}

function describe({ method, path, operation, givesVerdict, result }: Route): object {
  const { description, role, input } = operation;
  const inUrl = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name as string);
  const hidden = [...inUrl, ...CLAIMS, ...LOCAL_FIELDS];
  const fields = Object.entries<z.ZodType>(input.shape)
    .filter(([name]) => !hidden.includes(name))
    .map(([name, type]) => [name === 'task' ? 'taskId' : name, type] as const);
  const inQuery = fields.map(([name, type]) => {
    const schema = schemaOf(type);
    const value = schema['type'] === 'object' ? { content: { 'application/json': { schema } } } : { schema };
    return { name, in: 'query', required: !type.safeParse(undefined).success, ...value };
  });
  const body = json('Its fields.', schemaOf(z.strictObject(Object.fromEntries(fields))));
  const outcome = json("The run's verdict, or a failure.", { anyOf: [named('Receipt'), named('Failure')] });
  const verdicts = Object.values(givesVerdict ? VERDICT_STATUS : {}).map((status) => [status, outcome]);
  return {
    operationId: method.toLowerCase() + publicPath(path).replace(/\W+(\w?)/g, (_, first) => first.toUpperCase()),
    summary: description.replace(/\.( .*)?$/, ''),
    description: `${description} Needs the role ${role}.`,
    'x-role': role,
    parameters: [...inUrl.map((name) => inPath(name === 'run' ? 'id' : name)), ...(method === 'GET' ? inQuery : [])],
    requestBody: method === 'POST' ? body : undefined,
    responses: { ...REFUSALS, ...Object.fromEntries(verdicts), 200: json('Done.', result && named(result)) },
  };
}

const OTHER_PATHS = {
  '/healthz': { get: { summary: 'Say that the server is up', security: [], responses: { 200: json('It is.') } } },
  [`${API}/openapi.json`]: { get: { summary: 'This document', security: [], responses: { 200: json('It.') } } },
  [`${API}/me`]: {
    get: { summary: "The caller's name, role and groups", responses: { 200: json('Those.'), ...REFUSALS } },
  },
  [`${API}/runs/{id}/events`]: {
    get: {
      summary: "Follow a run's record, until the run has ended",
      'x-role': 'viewer',
      parameters: [inPath('id'), { name: 'Last-Event-ID', in: 'header', schema: { type: 'integer', minimum: 0 } }],
      responses: {
        200: {
          description: "Server-sent events. Each one's id is its `seq`, and its data is an Event.",
          content: { 'text/event-stream': { schema: { type: 'string' } } },
        },
        ...REFUSALS,
      },
    },
  },
  '/hooks/{name}': {
    post: {
      summary: "Start a trigger's plan, once for each delivery",
      description: 'Signed as Standard Webhooks are, or with X-Hub-Signature-256 and X-GitHub-Delivery.',
      security: [],
      parameters: [inPath('name')],
      requestBody: json('The event.'),
      responses: { 200: json('`{id, attached}`, or `{ignored}` with the reason.'), ...REFUSALS },
    },
  },
};

export function openApiDocument(): object {
  const paths: Record<string, object> = { ...OTHER_PATHS };
  for (const route of ROUTES) {
    const path = API + publicPath(route.path);
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: describe(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Planwright', version: VERSION },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(Object.entries(RESULTS).map(([name, type]) => [name, schemaOf(type)])),
    },
  };
}
