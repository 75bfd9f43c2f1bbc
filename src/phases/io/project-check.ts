// The command by which a project tests itself.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Services } from '../../adapters/services.js';

/** A file, what it must say, and the command that follows. */
const SIGNS: [string, RegExp, string][] = [
  ['package.json', /"scripts"\s*:\s*\{[^]*?"test"\s*:\s*"(?!"|echo[^\n]*no test specified)/, 'npm test'],
  ['Makefile', /^test\s*:/m, 'make test'],
  ['Cargo.toml', /^\[(?:package|workspace)\]/m, 'cargo test'],
  ['go.mod', /^module /m, 'go test ./...'],
  ['pytest.ini', /^/, 'python3 -m pytest'],
  ['pyproject.toml', /\bpytest\b/, 'python3 -m pytest'],
];

/** The one that was asked for, else the configured one, else what the files in `dir` show. */
export function projectCheck({ config }: Services, dir: string, asked?: string): string | undefined {
  const given = asked ?? config.phases?.check;
  if (given !== undefined) return given || undefined;
  return SIGNS.find(
    ([file, sign]) => existsSync(join(dir, file)) && sign.test(readFileSync(join(dir, file), 'utf8')),
  )?.[2];
}
