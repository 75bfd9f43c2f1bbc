// `planwright phase check` on real planning folders, as a whole process.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import type { PhaseReport } from '../src/phases/check/index.js';
import { type BenchContext, corpusFolder, ensure, median, type Row, timed, under } from './harness.js';
import { BUILD, inProject } from './project.js';

interface Expected {
  path: string;
  tasks: number;
  wave: number | null;
  depends_on: string[] | null;
  files_modified: number | null;
}

export function phaseCheck(context: BenchContext): Promise<Row[]> {
  const beside = join(context.corpus ?? '.', '../planning-files');
  const corpus = existsSync(beside) ? beside : corpusFolder(context, 'planning-files');
  return inProject(context, {}, async () => {
    const folders = (await readdir(corpus))
      .map((name) => `${name}/.planning`)
      .filter((dir) => existsSync(join(corpus, dir)));
    const reports: PhaseReport[] = [];
    const seconds: number[] = [];
    for (const dir of folders) {
      const check = (): Promise<{ stdout: string }> =>
        execa(process.execPath, [join(BUILD, 'cli/main.js'), 'phase', 'check', dir, '--json'], {
          cwd: corpus,
          reject: false,
        });
      const runs = [await timed(check), await timed(check), await timed(check)] as const;
      reports.push(JSON.parse(runs[0].value.stdout) as PhaseReport);
      seconds.push(median(runs.map(({ ms }) => ms)) / 1000);
    }
    const plans = reports.flatMap((report) => report.plans);
    const expected = JSON.parse(await readFile(join(corpus, 'expected.json'), 'utf8')) as Expected[];
    for (const { path, tasks, wave, depends_on: needs, files_modified: files } of expected) {
      const plan = plans.find(({ file }) => file === path);
      const read = JSON.stringify([plan?.tasks, plan?.declaredWave, plan?.dependsOn, plan?.files.length]);
      ensure(read === JSON.stringify([tasks, wave, needs ?? [], files ?? 0]), `${path} was read as ${read}.`);
    }
    const errors = reports.flatMap(({ diagnostics }) => diagnostics).filter(({ severity }) => severity === 'error');
    const detail = `${expected.length} plans read as expected, ${errors.length} errors found`;
    return [
      under(
        `\`phase check\` on the slowest of ${folders.length} real projects, whole process`,
        Math.max(...seconds),
        1,
        's',
        detail,
      ),
    ];
  });
}
