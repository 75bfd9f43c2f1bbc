import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { tailOf } from '../../plan/characters.js';
import { PlanwrightError } from '../../plan/failure.js';
import { unpackJson } from '../../plan/json-text.js';
import { LIMITS, tooLarge } from '../../plan/limits.js';
import { QUERY_CODES } from '../../plan/task-types/database.js';
import { nodeCommand } from '../node-command.js';
import { type ProcessGroup, startGroup } from '../process-group.js';
import { ADVICE, type Driver, inDialect, lineOf, type Query, type Rows } from './driver.js';
import type { SqliteFault, SqliteRequest } from './sqlite-process.js';

const CODES = { busy: 5, locked: 6, readOnly: 8, io: 10, full: 13, cannotOpen: 14 };

interface Subprocess {
  group: ProcessGroup;
  replies: AsyncIterator<string>;
  log: string;
}

async function startSubprocess(): Promise<Subprocess> {
  const command = nodeCommand('./sqlite-process', import.meta.url);
  const group = await startGroup({
    command,
    cwd: fileURLToPath(new URL('.', import.meta.url)),
    env: {},
    sandbox: undefined,
  });
  const subprocess = {
    group,
    replies: createInterface({ input: group.child.stdout })[Symbol.asyncIterator](),
    log: '',
  };
  group.child.stderr.setEncoding('utf8').on('data', (text: string) => {
    subprocess.log = tailOf(subprocess.log + text, 1000);
  });
  return subprocess;
}

function failure(
  name: string,
  { fault, message, errcode = 0 }: SqliteFault,
  { file, writable }: SqliteRequest,
): PlanwrightError {
  if (fault === 'too-large') return tooLarge(message, LIMITS.outputBytes, ADVICE.tooMany);
  if (fault !== 'sqlite')
    return new PlanwrightError(QUERY_CODES.failed, message, {
      hint: fault === 'same-name' ? ADVICE.sameName : ADVICE.oneStatement,
    });
  // The low byte is the primary result code.
  const code = errcode & 0xff;
  if (code === CODES.readOnly && !writable) {
    return new PlanwrightError('read-only-connection', `The connection "${name}" is read-only.`, {
      hint: ADVICE.readOnly(name),
    });
  }
  if (code === CODES.cannotOpen) {
    return new PlanwrightError(QUERY_CODES.unreachable, `The connection "${name}" cannot open ${file}.`, {
      hint: 'Check that the file exists. Its path is taken from the folder of the configuration file.',
    });
  }
  if (message.startsWith('too many attached databases')) {
    return new PlanwrightError(
      QUERY_CODES.failed,
      'ATTACH and VACUUM INTO are refused, since they reach another file.',
      {
        hint: 'Give that file a connection of its own, or copy the database in a script.',
      },
    );
  }
  const retryable = [CODES.busy, CODES.locked, CODES.io, CODES.full].includes(code);
  return new PlanwrightError(QUERY_CODES.failed, `The query failed: ${message}.`, {
    retryable,
    effect: code === CODES.io ? 'unknown' : 'none',
  });
}

/** Takes one query at a time. */
export function sqlite(name: string, file: string, writable: boolean): Driver {
  let subprocess: Subprocess | undefined;

  async function query(given: Query, signal: AbortSignal): Promise<Rows> {
    const request = { ...inDialect(given, 'sqlite'), file, writable, maxBytes: LIMITS.outputBytes };
    const child = subprocess?.group.child;
    if (!subprocess || child?.exitCode !== null || child.signalCode !== null) subprocess = await startSubprocess();
    const { group, replies } = subprocess;
    if (signal.aborted)
      throw new PlanwrightError(QUERY_CODES.interrupted, 'The query was stopped before it began.', { retryable: true });
    const abort = (): void => void group.end();
    signal.addEventListener('abort', abort);
    group.child.stdin.write(lineOf(request));
    const reply = await replies.next().finally(() => signal.removeEventListener('abort', abort));
    if (reply.done || signal.aborted) {
      await group.end();
      const message = signal.aborted
        ? 'The query was stopped.'
        : `SQLite stopped during the query. ${subprocess.log}`.trim();
      throw new PlanwrightError(QUERY_CODES.interrupted, message, {
        retryable: true,
        effect: writable ? 'unknown' : 'none',
      });
    }
    const result = unpackJson(reply.value) as Rows | SqliteFault;
    if ('fault' in result) throw failure(name, result, request);
    return result;
  }

  return { query, close: async () => subprocess?.group.end() };
}
