// A connection to Temporal and to the project's store, with the knowledge of whether a worker is there.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { type Client, WorkflowClient } from '@temporalio/client';
import { PlanwrightError } from '../plan/failure.js';
import { withDigits } from '../plan/long-integer.js';
import type { Store } from '../contract/stored.js';
import type { ConfigFile, WithSettings } from '../adapters/config/index.js';
import { connectionSettings, secondsFrom } from '../adapters/connection.js';
import { attach, type Embedded, findEmbedded, up, type UpOptions } from '../adapters/embedded/index.js';
import { pathsOf, readState } from '../adapters/embedded/state.js';
import { payloadCodecs } from '../adapters/encryption.js';
import { openServices, type Services } from '../adapters/services.js';
import { answered, hasPoller } from './answered.js';
import { dial } from './dial.js';

export interface ConnectOptions {
  /** The project's folder. Default: the current one. */
  workspace?: string;
  /** Default: `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** The client reads the store and the encryption key from it, and hands it to the embedded worker. */
  configFile?: string;
  /** Used in place of the file, by this client alone. */
  config?: ConfigFile;
  /** A client of your own, used as it is and left open. It replaces the `TEMPORAL_*` variables. */
  temporal?: Client;
  /** Default: `PLANWRIGHT_TASK_QUEUE`, or `planwright`. */
  taskQueue?: string;
  /** Told of anything that makes a call slow, such as a download or a missing worker. */
  onNotice?: (news: string) => void;
}

export class Session {
  private queries?: WorkflowClient;
  private starting?: Promise<Embedded>;

  private constructor(
    readonly temporal: Client,
    readonly taskQueue: string,
    readonly services: Services,
    private readonly options: WithSettings<ConnectOptions>,
    /** `embedded` is the embedded server's address, if that is the one in use. */
    private readonly link: { ui?: string; embedded?: string; closing: AbortSignal; close(): Promise<void> },
  ) {}

  static async open(options: WithSettings<ConnectOptions>): Promise<Session> {
    const { workspace = process.cwd(), env = process.env, configFile, config, onNotice } = options;
    const settings = connectionSettings(env);
    const taskQueue = options.taskQueue ?? settings.taskQueue;
    const embedded = !options.temporal && !settings.address;
    const services = await openServices({ workspace, env, configFile, config, embedded });
    const closing = new AbortController();
    const undo: (() => Promise<void>)[] = [() => services.close()];
    async function close(): Promise<void> {
      closing.abort();
      await Promise.all(undo.splice(0).map((step) => step()));
    }
    try {
      const server = embedded ? await attach({ workspace, env }, { onNotice }) : undefined;
      if (server) undo.push(server.leave);
      const address = server?.address ?? settings.address;
      const temporal =
        options.temporal ?? (await dial({ ...settings, address }, payloadCodecs(services.config, env), closing.signal));
      if (!options.temporal) undo.push(() => temporal.connection.close());
      const ui = server ? server.ui : env['PLANWRIGHT_UI_URL']?.replace(/\/$/, '');
      setMaxListeners(0, closing.signal);
      return new Session(temporal, taskQueue, services, options, {
        ui,
        embedded: server?.address,
        closing: closing.signal,
        close,
      });
    } catch (thrown) {
      await close();
      throw thrown;
    }
  }

  /** Falls back on a worker for a blob that this machine's store does not hold. */
  readonly store: Store = {
    put: (value) => this.services.store.put(value),
    get: <T>(blob: string) =>
      this.services.store.get<T>(blob).then(withDigits, (thrown: unknown) => {
        if (thrown instanceof PlanwrightError && thrown.code === 'blob-missing') return this.fetchFromWorker<T>(blob);
        throw thrown;
      }),
  };

  notice(news: string): void {
    this.options.onNotice?.(news);
  }

  urlOf(workflowId: string): string | undefined {
    const namespace = encodeURIComponent(this.temporal.options.namespace);
    return this.link.ui && `${this.link.ui}/namespaces/${namespace}/workflows/${encodeURIComponent(workflowId)}`;
  }

  /** Starts the embedded server and worker if they have stopped. `refresh` also replaces a worker with old settings. */
  async wantWorker(refresh = true): Promise<void> {
    if (!this.link.embedded) return;
    // A hundred runs started at once need not queue for the lock one by one.
    this.starting ??= up(this.services, this.upOptions(refresh)).finally(() => {
      this.starting = undefined;
    });
    this.checkAddress(await this.starting);
  }

  /** Restarts an embedded server that has died, but not one that someone has stopped. Cheap when it is running. */
  async revive(): Promise<void> {
    if (!this.link.embedded) return;
    this.checkAddress(findEmbedded(this.services) ?? (await up(this.services, { unlessStopped: true })));
  }

  /** `revive`, and the worker too. */
  async reviveWorker(): Promise<void> {
    if (!this.link.embedded) return;
    const found = findEmbedded(this.services);
    this.checkAddress(
      found?.workerPid ? found : await up(this.services, { ...this.upOptions(false), unlessStopped: true }),
    );
  }

  /** Throws `QueryRejectedError` for a closed workflow, which a worker would have to replay from its start. */
  queryOpen<T>(workflowId: string, name: string, args: unknown[] = []): Promise<T> {
    const { connection, options } = this.temporal;
    const { namespace, loadedDataConverter: dataConverter } = options;
    this.queries ??= new WorkflowClient({ connection, namespace, dataConverter, queryRejectCondition: 'NOT_OPEN' });
    return this.queries.getHandle(workflowId).query<T, unknown[]>(name, ...args);
  }

  /** Makes a call that only a worker can answer, and throws `no-worker` where Temporal would wait in silence. */
  answered<T>(call: () => Promise<T>, taskQueue = this.taskQueue): Promise<T> {
    const { env } = this.services;
    return answered(this.temporal, call, {
      taskQueue,
      ms: secondsFrom(env, 'PLANWRIGHT_WORKER_TIMEOUT', 10) * 1000,
      expectsWorker: async () => (await this.expectsWorker(taskQueue)) || Boolean(env['PLANWRIGHT_WORKER_TIMEOUT']),
      onNotice: (news) => this.notice(news),
      hint: () => this.howToGetWorker(),
      signal: this.link.closing,
    });
  }

  async expectsWorker(taskQueue = this.taskQueue): Promise<boolean> {
    if (!this.link.embedded) return hasPoller(this.temporal, taskQueue);
    await this.reviveWorker();
    return findEmbedded(this.services)?.workerPid !== undefined;
  }

  howToGetWorker(): string {
    if (!this.link.embedded) return 'Start one with `planwright worker`.';
    return readState(this.services).reserved?.includes(this.taskQueue)
      ? 'This project has used a worker with its own tools: start it again, or run `planwright up` for one without them.'
      : `Its log is ${pathsOf(this.services).workerLog}.`;
  }

  close(): Promise<void> {
    return this.link.close();
  }

  private upOptions(refresh: boolean): UpOptions {
    const { configFile, onNotice } = this.options;
    return { worker: { taskQueue: this.taskQueue, configFile, files: this.services.config.files, refresh }, onNotice };
  }

  /** Whatever answers at the old address now is someone else's server. */
  private checkAddress({ address }: Embedded): void {
    if (address === this.link.embedded) return;
    throw new PlanwrightError('no-server', `The embedded server has moved to ${address}.`, {
      hint: 'Run the command again, or connect anew.',
    });
  }

  private async fetchFromWorker<T>(blob: string): Promise<T> {
    await this.wantWorker(false);
    let text = '';
    for (let more = true; more;) {
      const handle = await this.temporal.workflow.start<(part: object) => Promise<{ text: string; more: boolean }>>(
        'blobWorkflow',
        {
          taskQueue: this.taskQueue,
          workflowId: `read-${randomUUID()}`,
          args: [{ blob, offset: text.length }],
          workflowExecutionTimeout: '5m',
        },
      );
      const part = await this.answered(() => handle.result());
      text += part.text;
      more = part.more;
    }
    return JSON.parse(text);
  }
}
