// A connection to Temporal and to the project's store, with the knowledge of whether a worker is there.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError, WorkflowClient } from '@temporalio/client';
import { PlanwrightError } from '../../plan/failure.js';
import type { Store } from '../../run/stored.js';
import type { ConfigFile } from '../config/index.js';
import { type ConnectionSettings, connectionSettings, secondsFrom, unreachable } from '../connection.js';
import { attach, findEmbedded, up } from '../embedded/index.js';
import { payloadCodecs } from '../encryption.js';
import { openServices, type Services } from '../services.js';

export interface ConnectOptions {
  /** The project's folder. Default: the current one. */
  workspace?: string;
  /** Default: `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** The client reads the store and the encryption key from the configuration. */
  configFile?: string;
  config?: ConfigFile;
  /** A client of your own, used as it is and left open. It replaces the `TEMPORAL_*` variables. */
  temporal?: Client;
  /** Default: `PLANWRIGHT_TASK_QUEUE`, or `planwright`. */
  taskQueue?: string;
  /** Told of anything that makes a call slow, such as a download or a missing worker. */
  onNotice?: (news: string) => void;
}

const NOTICE_AFTER_MS = 3000;
/** An idle worker renews its poll every minute, and the server remembers a dead one for five. */
const POLL_MS = 70_000;
const WORKFLOW_QUEUE = 1;
const DEADLINE_EXCEEDED = 4;

export class Session {
  private queries?: WorkflowClient;

  private constructor(
    readonly temporal: Client,
    readonly taskQueue: string,
    readonly services: Services,
    private readonly options: ConnectOptions,
    private readonly link: { ui?: string; embedded: boolean; close(): Promise<void> },
  ) {}

  static async open(options: ConnectOptions): Promise<Session> {
    const { workspace = process.cwd(), env = process.env, configFile, config, onNotice } = options;
    const settings = connectionSettings(env);
    const taskQueue = options.taskQueue ?? settings.taskQueue;
    const embedded = !options.temporal && !settings.address;
    const services = await openServices({ workspace, env, configFile, config, embedded });
    const server = embedded ? await attach({ workspace, env }, { onNotice }) : undefined;
    const ui = server?.ui ?? env['PLANWRIGHT_UI_URL']?.replace(/\/$/, '');
    try {
      const temporal =
        options.temporal ?? (await dial({ ...settings, address: server?.address ?? settings.address }, services));
      async function close(): Promise<void> {
        await Promise.all([
          options.temporal ? undefined : temporal.connection.close(),
          server?.leave(),
          services.close(),
        ]);
      }
      return new Session(temporal, taskQueue, services, options, { ui, embedded, close });
    } catch (thrown) {
      await Promise.all([server?.leave(), services.close()]);
      throw thrown;
    }
  }

  /** Falls back on a worker for a blob that this machine's store does not hold. */
  readonly store: Store = {
    put: (value) => this.services.store.put(value),
    get: <T>(blob: string) =>
      this.services.store.get<T>(blob).catch((thrown: unknown) => {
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
    const { configFile, onNotice } = this.options;
    const worker = { taskQueue: this.taskQueue, configFile, files: this.services.config.files, refresh };
    await up(this.services, { worker, onNotice });
  }

  /** Cheap enough to call before every query. */
  async reviveWorker(): Promise<void> {
    if (this.link.embedded && !findEmbedded(this.services)?.workerPid) await this.wantWorker(false);
  }

  /** Throws `QueryRejectedError` for a closed workflow, which a worker would have to replay from its start. */
  queryOpen<T>(workflowId: string, name: string, args: unknown[] = []): Promise<T> {
    const { connection, options } = this.temporal;
    const { namespace, loadedDataConverter: dataConverter } = options;
    this.queries ??= new WorkflowClient({ connection, namespace, dataConverter, queryRejectCondition: 'NOT_OPEN' });
    return this.queries.getHandle(workflowId).query<T, unknown[]>(name, ...args);
  }

  /** Makes a call that only a worker can answer, and throws `no-worker` where Temporal would wait in silence. */
  async answered<T>(call: () => Promise<T>, taskQueue = this.taskQueue): Promise<T> {
    const done = new AbortController();
    const ask = (): Promise<T> =>
      call().catch((thrown: unknown) => {
        if (grpcCode(thrown) === DEADLINE_EXCEEDED && !done.signal.aborted) return ask();
        throw thrown;
      });
    try {
      return await Promise.race([this.temporal.withAbortSignal(done.signal, ask), this.giveUp(taskQueue, done.signal)]);
    } finally {
      done.abort();
    }
  }

  close(): Promise<void> {
    return this.link.close();
  }

  private async giveUp(taskQueue: string, signal: AbortSignal): Promise<never> {
    const { env } = this.services;
    const patienceMs = secondsFrom(env, 'PLANWRIGHT_WORKER_TIMEOUT', 10) * 1000;
    await sleep(Math.min(NOTICE_AFTER_MS, patienceMs), undefined, { signal });
    await this.wantWorker(false);
    const expected = env['PLANWRIGHT_WORKER_TIMEOUT'] || (await this.expectsWorker(taskQueue));
    if (expected && patienceMs > NOTICE_AFTER_MS) {
      this.notice(`No worker has answered on task queue "${taskQueue}" yet. Still trying...`);
      await sleep(patienceMs - NOTICE_AFTER_MS, undefined, { signal });
    }
    throw new PlanwrightError('no-worker', `No worker is answering on task queue "${taskQueue}".`, {
      hint: 'Start one with `planwright worker`. Runs and answers are kept, and go on when a worker does.',
      retryable: true,
    });
  }

  /** Whether a worker has polled lately. Fast, and so for a minute blind to one that has died. */
  async expectsWorker(taskQueue = this.taskQueue): Promise<boolean> {
    if (this.link.embedded) return true;
    const { pollers } = await this.temporal.workflowService.describeTaskQueue({
      namespace: this.temporal.options.namespace,
      taskQueue: { name: taskQueue },
      taskQueueType: WORKFLOW_QUEUE,
    });
    return pollers.some((poller) => Date.now() - Number(poller.lastAccessTime?.seconds) * 1000 < POLL_MS);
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

async function dial(settings: ConnectionSettings, { config, env }: Services): Promise<Client> {
  const { address, namespace, transport } = settings;
  const dataConverter = { payloadCodecs: payloadCodecs(config, env) };
  // The SDK's own default lacks the `grpc.` prefix, which leaves replies limited to 4 MB.
  const channelArgs = { 'grpc.max_receive_message_length': 128 * 1024 * 1024 };
  const connection = await Connection.connect({ address, ...transport, channelArgs, connectTimeout: '5s' }).catch(
    (cause: unknown) => Promise.reject(unreachable(settings, cause)),
  );
  return new Client({ connection, namespace, dataConverter });
}

/** The gRPC status behind one of the SDK's errors. */
export function grpcCode(thrown: unknown): number | undefined {
  if (isGrpcServiceError(thrown)) return thrown.code;
  return thrown instanceof Error ? grpcCode(thrown.cause) : undefined;
}
