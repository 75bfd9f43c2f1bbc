// The commit that closes a step, made with the project's hooks.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Git } from '../../adapters/git.js';
import type { Services } from '../../adapters/services.js';
import { startOf } from '../../plan/characters.js';
import { PlanwrightError } from '../../plan/failure.js';
import { shellQuote } from '../commands.js';
import { excerpt } from '../test-output.js';
import { TRAILER } from './history.js';
import type { Worktree } from './worktree.js';

const gitPath = (git: Git, name: string): Promise<string> =>
  git.text('rev-parse', '--path-format=absolute', '--git-path', name);

/** As commitlint and gitlint want it by default. */
const strictly = (subject: string): string =>
  startOf(subject, 72)
    .replace(/(?<=^\S+: )\S+/, (word) => word.toLowerCase())
    .replace(/[.\s]+$/, '');

/** Gives what a hook said, if it refused the work. */
export async function commitStep(
  { redact }: Services,
  { git, main }: Worktree,
  given: string,
  key: string,
  { hooks, signal }: { hooks: boolean; signal: AbortSignal },
): Promise<string | undefined> {
  const subject = existsSync(await gitPath(main, 'hooks/commit-msg')) ? strictly(given) : given;
  const args = ['--quiet', '--allow-empty', '-m', subject, '-m', `${TRAILER}: ${key}`];
  // Git writes this once the work has passed pre-commit, so it tells which hook refused.
  const message = await gitPath(git, 'COMMIT_EDITMSG');
  await rm(message, { force: true });
  const { exitCode, stdout, stderr } = await git.commitWithHooks(hooks ? args : ['--no-verify', ...args], main, signal);
  if (exitCode === 0) return undefined;
  const said = redact(`${stderr}\n${stdout}`.trim());
  if (!existsSync(message)) return `git commit failed in a hook: ${excerpt(said, 8000)}`;
  // The work was committed under another message, and only the mark of the step is left.
  if (hooks && (await git.succeeds('diff', '--cached', '--quiet'))) {
    await git.commit(['--no-verify', ...args]);
    return undefined;
  }
  throw new PlanwrightError('git-failed', `A hook refuses the commit message "${subject}": ${excerpt(said, 1200)}`, {
    hint: `The work is staged. Commit it in your own words with "git -C ${shellQuote(git.cwd)} commit", then retry.`,
  });
}
