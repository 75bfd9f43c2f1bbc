import { NativeConnection } from '@temporalio/worker';
import { connectionSettings, serverName, unreachable } from './connection.js';
import { attach } from './embedded/index.js';
import { homeOf, recordServer } from './home.js';

export interface WorkerConnection {
  connection: NativeConnection;
  address: string;
  namespace: string;
  taskQueue: string;
  /** Whether the server is the project's own. */
  embedded: boolean;
  close(): Promise<void>;
}

export interface WorkerConnectionOptions {
  workspace: string;
  env: NodeJS.ProcessEnv;
  taskQueue?: string;
  /** The address of the embedded server, for the background worker, which is started with it already running. */
  background?: string;
  /** It has tools or planners of its own, so no background worker stands in for it while it is away. */
  reserve?: boolean;
  /** Called once any background worker has been told to leave. */
  beforeConnecting?: (embedded: boolean) => Promise<void>;
  onNotice?: (news: string) => void;
}

/** Connects to the server in `TEMPORAL_ADDRESS`, or else to the embedded one, in place of its background worker. */
export async function connectWorker(options: WorkerConnectionOptions): Promise<WorkerConnection> {
  const { workspace, env, background, reserve, onNotice } = options;
  const settings = connectionSettings(env);
  const taskQueue = options.taskQueue ?? settings.taskQueue;
  const given = background ?? settings.address;
  const { address, leave } =
    given === undefined
      ? await attach({ workspace, env }, { taskQueue, reserve, onNotice })
      : { address: given, leave: async () => {} };
  await options.beforeConnecting?.(!settings.address);
  try {
    const connection = await NativeConnection.connect({ address, ...settings.transport });
    // A worker with a remote store may have no folder that it can write to.
    await recordServer(homeOf(workspace, env), serverName(settings)).catch(() => {});
    const close = (): Promise<void> => connection.close().finally(leave);
    return { connection, address, namespace: settings.namespace, taskQueue, embedded: !settings.address, close };
  } catch (cause) {
    await leave();
    throw unreachable({ ...settings, address }, cause);
  }
}
