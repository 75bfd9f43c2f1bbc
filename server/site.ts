// What the parts of the server share. None of it outlives a request but the connections.
import type { HttpBindings } from '@hono/node-server';
import type { Context as HonoContext, Hono } from 'hono';
import type { Planwright } from '../client.js';
import type { Context } from '../operations/operation.js';
import type { Services } from '../src/adapters/services.js';
import type { Keys } from '../src/adapters/signing-key.js';
import type { Principal } from '../src/contract/identity.js';
import { PlanwrightError } from '../src/plan/failure.js';

export interface Site {
  client: Planwright;
  services: Services;
  sessionKeys: Keys;
  /** Aborted when the server stops. */
  closing: AbortSignal;
  log(line: string): void;
}

export interface Env {
  Bindings: HttpBindings;
  /** Set on every route under /api/v1 that needs a credential. */
  Variables: { principal: Principal };
}

export type App = Hono<Env>;
export type Call = HonoContext<Env>;

/** What an operation may use on behalf of a caller. */
export function contextFor({ client, services }: Site, principal: Principal): Context {
  return {
    client: async () => client.signingAs(principal),
    services: async () => services,
    hasNoRuns: async () => false,
    async readFile() {
      throw new PlanwrightError('path-not-allowed', 'The server reads no file that a request names.', {
        hint: 'Send what the file holds: a plan in `plan`, a domain in `domain`, values in `inputs`.',
      });
    },
    caller: principal.name,
    principal,
  };
}
