// Stands in for a coding agent: it reads its task from stdin, and writes a prepared answer into its working folder.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';

const ANSWERS = {
  '01-01-T1 RED': {
    'checks/count.mjs': `import assert from 'node:assert/strict';
import { countWords } from '../src/count.mjs';

assert.deepEqual(countWords('To be, or not to be'), [['be', 2], ['to', 2], ['not', 1], ['or', 1]]);
`,
  },
  '01-01-T1 GREEN': {
    'src/count.mjs': `export function countWords(text) {
  const counts = new Map();
  for (const word of text.toLowerCase().match(/\\p{L}+/gu) ?? []) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
}
`,
  },
  '01-02-T1': {
    'src/chart.mjs': `export function drawChart(rows) {
  const width = Math.max(0, ...rows.map(([label]) => label.length));
  return rows.map(([label, count]) => \`\${label.padEnd(width)} \${'#'.repeat(count)}\`).join('\\n');
}
`,
  },
  '01-03-T1': {
    'cli.mjs': `import { drawChart } from './src/chart.mjs';
import { countWords } from './src/count.mjs';

console.log(drawChart(countWords(process.argv.slice(2).join(' '))));
`,
  },
};

const prompt = await text(process.stdin);
const task = [/^Task (\S+):/.exec(prompt)?.[1], /^(RED|GREEN):/m.exec(prompt)?.[1]].filter(Boolean).join(' ');
if (!Object.hasOwn(ANSWERS, task)) throw new Error(`This stand-in has no answer to task ${task}.`);
for (const [path, content] of Object.entries(ANSWERS[task])) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  console.log(`Wrote ${path}`);
}
