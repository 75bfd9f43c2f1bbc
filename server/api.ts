// Makes a handler of each route.
import type { z } from 'zod';
import { call, type Context, type Operation, usageError } from '../operations/operation.js';
import { hasRole, type Principal, type Role } from '../src/contract/identity.js';
import type { AnswerReceipt } from '../src/contract/status.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { type JsonObject, own, parsedOrText } from '../src/plan/json.js';
import { linkNext } from './paging.js';
import { readBody, reply, VERDICT_STATUS } from './replies.js';
import { ROUTES } from './routes.js';
import { type App, type Call, contextFor, type Site } from './site.js';

export const API = '/api/v1';

/** The credential says who the caller is, whatever the request claims. */
export const CLAIMS = ['by', 'groups'];

export function checkRole({ name, role }: Principal, needed: Role): void {
  if (hasRole(role, needed)) return;
  throw new PlanwrightError('role-not-allowed', `This needs the role ${needed}, and ${name} has the role ${role}.`, {
    hint: 'Ask someone who has it, or whoever keeps the `server` settings.',
  });
}

/** A query has only text, which is read as JSON for a field that takes none. */
function readQuery(c: Call, { input }: Operation): JsonObject {
  const fields = Object.entries(c.req.query()).map(([name, text]) => {
    const field = own<z.ZodType>(input.shape, name);
    return [name, field?.safeParse(text).success ? text : parsedOrText(text)];
  });
  return Object.fromEntries(fields);
}

/** The body is a signal's argument, which says `taskId` for `task`, and may say null for what it leaves out. */
function fieldsOf({ taskId, ...given }: JsonObject): JsonObject {
  if (taskId !== undefined && given['task'] !== undefined)
    throw usageError('`taskId` and `task` are the same field.', 'Give one of them.');
  const entries = Object.entries({ task: taskId, ...given });
  const kept = entries.filter(([name, value]) => value !== null && value !== undefined && !CLAIMS.includes(name));
  return Object.fromEntries(kept) as JsonObject;
}

/** Where names are labels, the owner may give any, as on the command line. It goes unsigned, and so is unverified. */
function contextOf(site: Site, principal: Principal, { by }: JsonObject): Context {
  const context = contextFor(site, principal);
  const isLabel = principal.owner && site.services.config.identity !== 'required' && typeof by === 'string';
  return isLabel && by !== principal.name ? { ...context, caller: by, client: async () => site.client } : context;
}

export function addRoutes(app: App, site: Site): void {
  for (const { method, path, operation, givesVerdict, next } of ROUTES) {
    app.on(method, API + path.replace(/\{(\w+)\}/g, ':$1'), async (c) => {
      const { principal } = c.var;
      checkRole(principal, operation.role);
      const given = method === 'GET' ? readQuery(c, operation) : await readBody(c);
      const { json } = await call(
        operation,
        { ...fieldsOf(given), ...c.req.param() },
        contextOf(site, principal, given),
      );
      linkNext(c, next?.(given, json as JsonObject));
      return reply(c, json, givesVerdict ? VERDICT_STATUS[(json as AnswerReceipt).verdict] : 200);
    });
  }
  app.get(`${API}/me`, (c) => reply(c, { ...c.var.principal, identity: site.services.config.identity ?? 'optional' }));
}
