// An approver's edit: read from a file, or made in an editor.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Run } from '../operations/runs.js';
import { createHome } from '../src/adapters/home.js';
import type { Input } from '../operations/index.js';
import { type Context, findRun, usageError } from '../operations/operation.js';
import type { Receipt } from '../operations/steer.js';
import { PlanwrightError, valueOf } from '../src/plan/failure.js';
import { canonical, type Json } from '../src/plan/json.js';
import { writeJson } from '../src/plan/json-text.js';
import { json } from '../src/plan/schema.js';
import type { Waiting } from '../src/contract/status.js';
import { load } from '../src/contract/stored.js';
import { readDocument } from '../src/sources/document/index.js';
import { commandLine } from '../src/views/style.js';
import { readQuotable } from './connect.js';
import { warn } from './errors.js';
import { say } from './output.js';

type Answer = Input<'approve'>;

export async function readDataFile(file: string): Promise<Json> {
  const bytes = await readQuotable(file);
  const document = readDocument(bytes, json, file, 'input');
  const data = valueOf(document);
  // YAML takes nearly any text for one string, so a CSV file or a note would pass for an edit.
  if (data === null || (typeof data === 'string' && !/\.ya?ml$/i.test(file) && !bytes.includes('"')))
    throw usageError(`${file} holds no JSON or YAML data.`, `Text needs quotes of its own: "like this".`);
  warn(document.diagnostics);
  return data;
}

/** The answer names the opening of the gate that was edited. The file stays until the run has accepted it. */
export async function editAndSend(
  answer: Answer,
  context: Context,
  send: (edit: Partial<Answer>) => Promise<Receipt>,
): Promise<Receipt> {
  const editor = process.env['VISUAL'] || process.env['EDITOR'];
  if (!editor) throw usageError('Neither VISUAL nor EDITOR names an editor.', 'Set one, or give --data @FILE.');
  const run = await findRun(context, answer.run);
  const { taskId: task, gate, data: stored } = await gateToEdit(run, answer);
  const { home, store } = await context.services();
  // The client gives a long integer as text, and so would send it back in quotes. It also reaches a worker's store.
  const shown = await load(store, stored).catch(() => run.load(stored));
  await createHome(home);
  const folder = await mkdtemp(join(home, 'edit-'));
  const file = join(folder, 'data.json');
  await writeFile(file, `${writeJson(shown, 2)}\n`);
  let keep = true;
  try {
    await openEditor(editor, file);
    const data = await readDataFile(file);
    if (canonical(data) === canonical(shown)) {
      keep = false;
      // An editor that returns at once, as graphical ones do by default, must not approve everything.
      throw new PlanwrightError('not-edited', 'The data was not changed, so nothing was sent.', {
        hint: 'To approve it as it is, leave out --edit. A graphical editor must wait, as with EDITOR="code --wait".',
      });
    }
    const receipt = await send({ task, gate: answer.gate ?? gate, data });
    keep = receipt.verdict !== 'accepted';
    return receipt;
  } finally {
    const by = answer.by === undefined ? [] : ['--by', answer.by];
    const again = commandLine('approve', run.id, task, '--gate', gate, ...by, '--data', `@${file}`);
    if (keep) say(`Your edit is kept in ${file}. To send it:\n  ${again}\n`);
    else await rm(folder, { recursive: true, force: true });
  }
}

async function gateToEdit(
  run: Run,
  { task, gate }: Answer,
): Promise<Required<Pick<Waiting, 'taskId' | 'gate' | 'data'>>> {
  const hint = `\`${commandLine('inbox', run.id)}\` lists the open gates.`;
  if ((task ?? gate) === undefined) throw usageError('--edit needs the task whose gate it is.', hint);
  const { items } = await run.questions({ taskId: task });
  const open = items.find((one) => task !== undefined || one.gate === gate);
  if (open?.reason === 'approval' && open.gate && open.data) return { ...open, gate: open.gate, data: open.data };
  throw new PlanwrightError('not-open', `${task ?? gate} is not an open approval with data to edit.`, { hint });
}

/** Through the shell, as git does, since the setting may hold arguments. Its output must stay off stdout. */
async function openEditor(editor: string, file: string): Promise<void> {
  const options = { stdio: ['inherit', 2, 'inherit'], reject: false } as const;
  const { failed, exitCode, signal } = await execa('sh', ['-c', `${editor} "$1"`, 'sh', file], options);
  if (!failed) return;
  throw new PlanwrightError(
    'not-edited',
    `The editor (${editor}) ended with ${signal ?? exitCode}, so nothing was sent.`,
    {
      hint: 'Check VISUAL and EDITOR, if you did not mean to give up.',
    },
  );
}
