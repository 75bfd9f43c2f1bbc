import type { Command } from 'commander';
import type { Memory } from '../src/adapters/memory.js';
import type { Services } from '../src/adapters/services.js';
import type { MemoryEntry } from '../src/engine/memory/entry.js';
import type { Checked } from '../src/plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../src/plan/failure.js';
import { plural } from '../src/text/format.js';
import { renderDiagnostics } from '../src/views/diagnostics.js';
import { fit, table } from '../src/views/style.js';
import { asCount, command, type CommonOptions, usageError } from './command.js';
import { readQuotable, withServices } from './connect.js';
import { jsonText, print, say, viewOf } from './output.js';

const LISTED = 50;

export function registerMemory(program: Command): void {
  const memory = program.command('memory').description('List, import, export and forget the plans that are remembered');
  command(memory, 'list', 'List the remembered plans, newest first', 'memory list')
    .option('--limit <count>', `how many to show (default: ${LISTED}, and all with --json)`, asCount)
    .action(list);
  command(
    memory,
    'import <file>',
    'Remember plans from JSON Lines of {goal, plan}',
    'memory import plans.jsonl',
  ).action(importFile);
  command(memory, 'export [file]', 'Write the memory as JSON Lines', 'memory export plans.jsonl').action(exportFile);
  command(memory, 'forget [ids...]', 'Forget plans, by their ids, runs or goals', 'memory forget 3f9c2a71b0de')
    .option('--all', 'forget every plan, and the learned estimates')
    .action(forget);
}

/** Shows the warnings, and throws the errors. */
export function reported<T>(checked: Checked<T>): T {
  const value = valueOf(checked);
  if (checked.diagnostics.length > 0) say(renderDiagnostics(checked.diagnostics, viewOf(process.stderr)));
  return value;
}

export async function openMemory(services: Services): Promise<Memory> {
  return (await import('../src/adapters/memory.js')).memoryOf(services);
}

async function entriesOf(services: Services): Promise<MemoryEntry[]> {
  return reported(await (await openMemory(services)).list());
}

async function list(options: CommonOptions & { limit?: number }): Promise<void> {
  const all = await withServices(options, entriesOf);
  const plans = all
    .slice(0, options.limit ?? (options.json ? Infinity : LISTED))
    .map(({ plan, onlyFor: _, ...entry }) => ({ ...entry, tasks: plan.tasks.length }));
  print(options, { total: all.length, plans }, () => {
    if (all.length === 0) return 'Nothing is remembered. A run with a goal leaves its plan when it succeeds.';
    const rows = plans.map(({ id, time, outcome, tasks, goal }) => [
      id,
      time.slice(0, 10),
      outcome,
      `${tasks}`,
      fit(goal, 70),
    ]);
    const more = all.length > plans.length ? [`and ${all.length - plans.length} more`] : [];
    return [...table([['ID', 'DATE', 'OUTCOME', 'TASKS', 'GOAL'], ...rows], ''), ...more].join('\n');
  });
}

async function importFile(file: string, options: CommonOptions): Promise<void> {
  const { readMemoryFile } = await import('../src/engine/memory/files.js');
  const entries = reported(readMemoryFile(await readQuotable(file), file, new Date().toISOString()));
  const total = await withServices(options, async (services) => {
    if (services.config.memory === false)
      throw usageError('Memory is turned off.', 'Remove "memory: false" from the configuration.');
    await (await openMemory(services)).add(entries);
    return (await entriesOf(services)).length;
  });
  print(
    options,
    { imported: entries.length, total },
    () => `Imported ${plural(entries.length, 'plan')}. Memory holds ${plural(total, 'plan')}.`,
  );
}

async function exportFile(file: string | undefined, options: CommonOptions): Promise<void> {
  const [{ writeAtomically }, { writeJson }] = await Promise.all([
    import('../src/adapters/files.js'),
    import('../src/plan/json-text.js'),
  ]);
  const plans = await withServices(options, entriesOf);
  const lines = plans.map((entry) => `${writeJson(entry)}\n`).join('');
  if (file === undefined) return void process.stdout.write(options.json ? `${jsonText({ plans })}\n` : lines);
  await writeAtomically(file, lines);
  print(options, { exported: plans.length }, () => `Exported ${plural(plans.length, 'plan')}.`);
}

async function forget(names: string[], options: CommonOptions & { all?: boolean }): Promise<void> {
  if (Boolean(options.all) === names.length > 0)
    throw usageError('Say which plans to forget, or --all, and not both.', '`planwright memory list` shows their ids.');
  const forgotten = await withServices(options, async (services) => {
    const memory = await openMemory(services);
    const { value: entries, diagnostics } = await memory.list();
    // A plan that cannot be read cannot be removed either, and must not be reported as gone.
    if (diagnostics.length > 0) throw PlanwrightError.from(diagnostics.map((one) => ({ ...one, severity: 'error' })));
    const chosen = names.flatMap((name) => {
      const found = entries.filter(({ id, run, goal }) => [id, run, goal].includes(name.trim()));
      if (found.length > 0) return found;
      throw new PlanwrightError('unknown-memory', `No remembered plan has the id, run or goal "${fit(name, 80)}".`, {
        hint: '`planwright memory list` shows them. Nothing was forgotten.',
      });
    });
    const unwanted = options.all ? entries : [...new Set(chosen)];
    await memory.forget(unwanted);
    if (options.all) await (await import('../src/adapters/learned.js')).experienceOf(services).forget();
    return unwanted.length;
  });
  print(options, { forgotten }, () => `Forgot ${plural(forgotten, 'plan')}.`);
}
