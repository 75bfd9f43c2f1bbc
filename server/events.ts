// A run's record as server-sent events.
import { streamSSE } from 'hono/streaming';
import { perform } from '../operations/index.js';
import { usageError } from '../operations/operation.js';
import { writeJson } from '../src/plan/json-text.js';
import { API } from './api.js';
import type { Credentials } from './credentials.js';
import { type Limits, tooMany } from './limits.js';
import { refusalOf } from './replies.js';
import { type App, type Call, contextFor, type Site } from './site.js';

/** Proxies commonly drop a connection that is silent for a minute. */
const KEEP_ALIVE_MS = 15_000;

function cursorOf(c: Call): number {
  const text = c.req.header('Last-Event-ID') || c.req.query('after') || '0';
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw usageError('Last-Event-ID is not a whole number.', 'Send the id of the last event that you received.');
}

export function addEvents(app: App, site: Site, credentials: Credentials, limits: Limits): void {
  const open = new Map<string, number>();
  const count = (name: string, change: number): void => void open.set(name, (open.get(name) ?? 0) + change);

  app.get(`${API}/runs/:run/events`, async (c) => {
    const { principal } = c.var;
    const input = { run: c.req.param('run'), after: cursorOf(c) };
    const { run, events } = (await perform('watch', input, contextFor(site, principal))).result;
    // While a refusal can still have a status of its own.
    await run.outline();
    if (c.req.method === 'HEAD') return c.body(null, 200, { 'Content-Type': 'text/event-stream' });
    if ((open.get(principal.name) ?? 0) >= limits.streams) throw tooMany(`${limits.streams} open event streams`, 5);
    count(principal.name, 1);
    c.header('X-Accel-Buffering', 'no');

    return streamSSE(c, async (stream) => {
      const gone = new AbortController();
      const leave = (): void => gone.abort();
      stream.onAbort(leave);
      site.closing.addEventListener('abort', leave, { signal: gone.signal });
      // A stream must not outlast the session that opened it.
      const keepAlive = setInterval(
        () => void credentials.callerOf(c).then(() => stream.write(':\n\n'), leave),
        KEEP_ALIVE_MS,
      );
      try {
        await stream.write('retry: 2000\n\n');
        for await (const event of events(gone.signal)) {
          if (gone.signal.aborted) return;
          await stream.writeSSE({ id: String(event.seq), data: writeJson(event) });
        }
      } catch (thrown) {
        if (gone.signal.aborted) return;
        const { code, message, hint } = refusalOf(site, thrown);
        await stream.writeSSE({ event: 'failure', data: writeJson({ code, message, hint }) });
      } finally {
        clearInterval(keepAlive);
        leave();
        count(principal.name, -1);
      }
    });
  });
}
