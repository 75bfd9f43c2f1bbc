// The SDK's stdio transport ends only the process that it spawned, which for `npx server` is not the server. This one
// runs it as a process group.
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { tailOf } from '../../plan/characters.js';
import { LIMITS } from '../../plan/limits.js';
import { type Enclosure, type Launch, type ProcessGroup, startGroup } from '../process-group.js';
import { lineMarker, unmarkedText } from './long-marks.js';

const KEPT_STDERR = 64 * 1024;
const GOODBYE_MS = 500;

export interface StdioTransport extends Transport {
  /** The end of what the server has logged, which is where it says why it stopped. */
  log(): string;
  /** What the sandbox has refused it, as far as `said` and its log tell. */
  denials(said: string): string[];
}

export function stdioTransport(launch: Launch): StdioTransport {
  const buffer = new ReadBuffer({ maxBufferSize: LIMITS.outputBytes });
  const mark = lineMarker();
  let starting: Promise<ProcessGroup> | undefined;
  let enclosure: Enclosure | undefined;
  let log = '';

  function receive(chunk: Buffer): void {
    try {
      buffer.append(mark(chunk));
    } catch {
      log += `\nA reply was over the limit of ${LIMITS.outputBytes / 2 ** 20} MiB.`;
      return void transport.close();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (message === null) return;
        transport.onmessage?.(message);
      } catch (thrown) {
        transport.onerror?.(thrown as Error);
      }
    }
  }

  const transport: StdioTransport = {
    log: () => log,
    denials: (said) => enclosure?.denials(`${tailOf(log, 2000)}\n${said}`) ?? [],
    async start() {
      starting = startGroup(launch);
      const { child, ended, ...group } = await starting;
      enclosure = group.enclosure;
      child.stdout.on('data', receive);
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        log = tailOf(log + text, KEPT_STDERR);
      });
      void ended.then(() => transport.onclose?.());
    },
    async send(message) {
      (await starting)?.child.stdin.write(unmarkedText(serializeMessage(message)));
    },
    // The order that the protocol asks for: close its input, wait, SIGTERM, SIGKILL.
    async close() {
      const group = await starting?.catch(() => undefined);
      group?.child.stdin.end();
      await Promise.race([group?.ended, sleep(GOODBYE_MS, undefined, { ref: false })]);
      await group?.end();
    },
  };
  return transport;
}
