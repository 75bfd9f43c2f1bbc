// Runs as the command line reaches them through a server. Files are read here, and what they hold is sent.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RetryOptions, TaskDetails, WaitOptions } from '../../client.js';
import type { Run, Runs } from '../../operations/runs.js';
import { failureOf, settled } from '../../src/client/outcome.js';
import { passingTrouble, watch } from '../../src/client/watch.js';
import { consoleLink } from '../../src/contract/links.js';
import type { RunEvent } from '../../src/contract/record.js';
import { type AnswerReceipt, ENDED_STATES, type RunStatus, type TaskRecord } from '../../src/contract/status.js';
import type { Stored } from '../../src/contract/stored.js';
import type { Catalog } from '../../src/engine/catalog.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Json, JsonObject } from '../../src/plan/json.js';
import type { Plan } from '../../src/plan/schema.js';
import { REVIEW_ID } from '../../src/plan/statuses.js';
import type { Questions } from '../../src/run/protocol.js';
import { say } from '../output.js';
import { Server } from './http.js';
import type { Login } from './login-file.js';

const API = '/api/v1';
const POLL_MS = 500;
const ALL = Number.MAX_SAFE_INTEGER;

type Started = { id: string; attached: boolean };

class RemoteRun implements Run {
  readonly url: string;
  readonly signedInAs: string;
  readonly #path: string;

  constructor(
    private readonly server: Server,
    readonly id: string,
    readonly attached = false,
  ) {
    this.url = consoleLink(server.login.url, id);
    this.signedInAs = server.login.name ?? 'the holder of PLANWRIGHT_TOKEN';
    this.#path = `${API}/runs/${encodeURIComponent(id)}`;
  }

  status = (): Promise<RunStatus> => this.server.get(this.#path);
  outline = this.status;
  catalog = (): Promise<Catalog> => this.server.get(`${API}/catalog`);
  plan = (version?: number): Promise<Plan> => this.server.get(`${this.#path}/tasks/${REVIEW_ID}`, { version });
  task = (taskId: string): Promise<TaskDetails> => this.server.get(`${this.#path}/tasks/${encodeURIComponent(taskId)}`);
  audit = (): Promise<RunEvent[]> => this.#eventsAfter(0);
  wait = (options: WaitOptions = {}): Promise<RunStatus> => settled(this, options);

  approve: Run['approve'] = (taskId, answer) => this.#send('approve', { ...answer, taskId });
  reject: Run['reject'] = (taskId, answer) => this.#send('reject', { ...answer, taskId });
  resolve: Run['resolve'] = (taskId, action, more) => this.#send('resolve', { ...more, taskId, action });
  replan: Run['replan'] = (message) => this.#send('replan', message);
  budget: Run['budget'] = (budgetUsd, sender) => this.#send('budget', { ...sender, budgetUsd });
  pause: Run['pause'] = (sender) => this.#send('pause', sender);
  resume: Run['resume'] = (sender) => this.#send('resume', sender);
  cancel: Run['cancel'] = () => this.#send('cancel');

  async retry(options: RetryOptions = {}): Promise<Run> {
    const { attached } = await this.server.post<Started>(`${this.#path}/retry`, this.#unnamed(options));
    return new RemoteRun(this.server, this.id, attached);
  }

  watch(signal?: AbortSignal): AsyncGenerator<RunStatus> {
    return watch({ status: this.status, onNotice: say }, signal);
  }

  outputs(): Promise<JsonObject> {
    return this.wait({ throughGates: true }).then(() => this.server.get(`${this.#path}/result`));
  }

  async load<T = Json>(stored: Stored<T>): Promise<T> {
    if ('value' in stored) return stored.value;
    return (await this.server.get<{ value: T }>(`${this.#path}/values/${stored.blob}`)).value;
  }

  questions({ taskId, offset, limit = ALL }: Parameters<Run['questions']>[0] = {}): Promise<Questions> {
    return this.server.get(`${API}/inbox`, { run: this.id, task: taskId, offset, limit });
  }

  async *records(): AsyncGenerator<TaskRecord> {
    yield* (await this.server.get<{ items: TaskRecord[] }>(`${this.#path}/tasks`, { limit: ALL })).items;
  }

  async *events({ after = 0, signal }: Parameters<Run['events']>[0] = {}): AsyncGenerator<RunEvent> {
    let cursor = after;
    for (let isFirst = true; ; isFirst = false) {
      try {
        // In this order, so that no event comes between the last page and the end.
        const { state } = await this.status();
        const events = await this.#eventsAfter(cursor);
        cursor = events.at(-1)?.seq ?? cursor;
        yield* events;
        if (ENDED_STATES.has(state)) return;
      } catch (thrown) {
        if (isFirst || passingTrouble(thrown) === undefined) throw thrown;
      }
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  async #eventsAfter(after: number): Promise<RunEvent[]> {
    return (await this.server.get<{ events: RunEvent[] }>(`${this.#path}/audit`, { after })).events;
  }

  #unnamed({ by, ...message }: { by?: string }): object {
    if (by !== undefined && by !== this.signedInAs) say(`--by is ignored: you are signed in as ${this.signedInAs}.`);
    return message;
  }

  #send(name: string, message: object = {}): Promise<AnswerReceipt> {
    return this.server.post(`${this.#path}/${name}`, this.#unnamed(message));
  }
}

export function remoteRuns(login: Login): Runs {
  const server = new Server(login);
  const runs: Runs = {
    run: (id) => new RemoteRun(server, id),
    list: (options) => server.get(`${API}/runs`, options),
    inbox: (options) => server.get(`${API}/inbox`, { limit: ALL, ...options }),
    async start(request, { id } = {}) {
      const started = await server.post<Started>(`${API}/runs`, { ...request, id });
      return new RemoteRun(server, started.id, started.attached);
    },
    async plan(request, options) {
      const run = await runs.start({ ...request, planOnly: true }, options);
      const status = await run.wait();
      if (status.plans.length === 0) throw failureOf(status);
      return run.plan();
    },
    async latest() {
      const [newest] = await runs.list({ limit: 1 });
      if (newest) return runs.run(newest.id);
      throw new PlanwrightError('unknown-run', 'There are no runs yet.', { hint: 'Start one with `planwright run`.' });
    },
  };
  return runs;
}

export async function planNamesAt(login: Login): Promise<string[]> {
  const { plans } = await new Server(login).get<{ plans: { name: string }[] }>(`${API}/plans`);
  return plans.map(({ name }) => name);
}
