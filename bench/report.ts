// The table of results, for the terminal and for docs/performance.md.
import { readFile, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { ensure, type Row } from './harness.js';

const PAGE = fileURLToPath(new URL('../docs/performance.md', import.meta.url));
const RESULTS = /(?<=<!-- results -->\n)[\s\S]*(?=<!-- \/results -->)/;
const HEADER = ['| Benchmark | Work | Result | Target |', '| --- | --- | --- | --- |'];

function linesOf(name: string, rows: Row[]): string[] {
  return rows.map(({ work, result, target = '', met }) => {
    return `| \`${name}\` | ${work} | ${result} | ${target}${met === false ? ' **missed**' : ''} |`;
  });
}

function table(lines: string[]): string {
  const memory = Math.round(totalmem() / 2 ** 30);
  const machine = `${availableParallelism()} cores (${cpus()[0]?.model.trim()}), ${memory} GB, Node ${process.versions.node}`;
  return [`Measured on ${machine}.`, '', ...HEADER, ...lines].join('\n');
}

export function renderResults(results: Map<string, Row[]>): string {
  return table([...results].flatMap(([name, rows]) => linesOf(name, rows)));
}

/** Benchmarks that did not run keep the rows that they have. */
export async function writeResults(names: string[], results: Map<string, Row[]>): Promise<void> {
  const page = await readFile(PAGE, 'utf8');
  const old = RESULTS.exec(page)?.[0].split('\n');
  ensure(old, 'docs/performance.md has lost its <!-- results --> markers.');
  const lines = names.flatMap((name) => {
    const rows = results.get(name);
    return rows ? linesOf(name, rows) : old.filter((line) => line.startsWith(`| \`${name}\` `));
  });
  await writeFile(
    PAGE,
    page.replace(RESULTS, () => `\n${table(lines)}\n\n`),
  );
  await execa('oxfmt', [PAGE], { preferLocal: true });
}
