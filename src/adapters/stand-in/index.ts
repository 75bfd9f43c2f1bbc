// A tool that computes without yielding stops every timer of the worker, and with them its heartbeats. A second thread
// sends them meanwhile, so that the server does not take the worker for dead.
import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import type { ConnectionSettings } from '../connection.js';
import { nodeThread } from '../node-command.js';

export interface Covered {
  /** The activity's task token, in base64. */
  token: string;
  namespace: string;
  timeoutMs: number;
}

export type StandInMessage = { cover: Covered } | { release: string };

export interface StandInSettings extends Pick<ConnectionSettings, 'transport'> {
  address: string;
  /** Loads Temporal's client at once, which takes a second, instead of when it is first needed. */
  warm: boolean;
}

export class StandIn {
  #thread: Worker | undefined;

  async start(settings: StandInSettings): Promise<void> {
    this.#thread = nodeThread('./thread', import.meta.url, settings);
    if (settings.warm) await once(this.#thread, 'message');
    this.#thread.unref();
  }

  /** To be called at every heartbeat. The thread steps in when the calls stop. */
  cover(activity: Covered): void {
    this.#tell({ cover: activity });
  }

  release(token: string): void {
    this.#tell({ release: token });
  }

  async close(): Promise<void> {
    await this.#thread?.terminate();
  }

  #tell(message: StandInMessage): void {
    this.#thread?.postMessage(message, []);
  }
}
