import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { tailOf } from '../../plan/characters.js';
import { writeAtomically } from '../../adapters/files.js';

const LONGEST_ANSWER = 20_000;

/** What commits cannot hold, since a hook may refuse a long message. */
interface Notes {
  /** The agent's answers, by task. */
  said: Record<string, string[]>;
  /** Why a step last failed its check, by its key. */
  failures: Record<string, string>;
  /** The commit that was to become the target's, and what had been found about it. */
  landing?: { commit: string; proof: unknown };
}

export class Notebook {
  constructor(private readonly file: string) {}

  async read(): Promise<Notes> {
    const { file } = this;
    return existsSync(file) ? (JSON.parse(await readFile(file, 'utf8')) as Notes) : { said: {}, failures: {} };
  }

  private async note(change: (notes: Notes) => Partial<Notes>): Promise<void> {
    const notes = await this.read();
    await writeAtomically(this.file, JSON.stringify({ ...notes, ...change(notes) }));
  }

  async addSaid(task: string, answers: (string | null | undefined)[]): Promise<void> {
    const given = answers.flatMap((answer) => (answer ? tailOf(answer, LONGEST_ANSWER) : []));
    if (given.length === 0) return;
    await this.note(({ said }) => ({ said: { ...said, [task]: [...new Set([...(said[task] ?? []), ...given])] } }));
  }

  setFailure(key: string, why: string | undefined): Promise<void> {
    return this.note(({ failures: { [key]: _, ...others } }) => ({
      failures: why === undefined ? others : { ...others, [key]: why },
    }));
  }

  setLanding(commit: string, proof: unknown): Promise<void> {
    return this.note(() => ({ landing: { commit, proof } }));
  }

  clear(): Promise<void> {
    return rm(this.file, { force: true });
  }
}
