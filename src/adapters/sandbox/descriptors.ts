// The open files that bubblewrap is given.
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { PlanwrightError } from '../../plan/failure.js';
import { codeOf } from '../system-error.js';

const O_PATH = 0o10_000_000;
const O_CLOEXEC = 0o2_000_000;
/** After the standard three, the options and the entry script's report. */
const FIRST = 5;

export function changedMeanwhile(why: string): PlanwrightError {
  return new PlanwrightError('sandbox-unavailable', `The sandbox cannot start: ${why}`, { retryable: true });
}

function isPassedOn(descriptor: number): boolean {
  try {
    const [, flags = ''] = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8')) ?? [];
    return (Number.parseInt(flags, 8) & O_CLOEXEC) === 0;
  } catch {
    return false;
  }
}

let inherited: { numbers: number[]; nothing: number } | undefined;

export class Descriptors {
  private readonly open: number[] = [];

  /**
   * Gives the number that bubblewrap will know the path by. It mounts by descriptor, since another contained program
   * could swap the path for a link meanwhile.
   */
  add(path: string): number | undefined {
    let descriptor: number;
    try {
      descriptor = openSync(path, O_PATH);
    } catch (thrown) {
      if (['ENOENT', 'EACCES'].includes(codeOf(thrown))) return undefined;
      throw thrown;
    }
    this.open.push(descriptor);
    if (readlinkSync(`/proc/self/fd/${descriptor}`) !== path) throw changedMeanwhile(`${path} has moved.`);
    return FIRST + this.open.length - 1;
  }

  /** Neither Node nor bubblewrap closes what the worker was left by its parent, so `/dev/null` is put in its place. */
  toPass(): (number | 'ignore')[] {
    inherited ??= {
      numbers: readdirSync('/proc/self/fd').map(Number).filter(isPassedOn),
      nothing: openSync('/dev/null', 'r'),
    };
    const { numbers, nothing } = inherited;
    const length = Math.max(this.open.length, ...numbers.map((number) => number - FIRST + 1));
    return Array.from({ length }, (_, at) => this.open[at] ?? (numbers.includes(FIRST + at) ? nothing : 'ignore'));
  }

  close(): void {
    for (const descriptor of this.open.splice(0)) closeSync(descriptor);
  }
}
