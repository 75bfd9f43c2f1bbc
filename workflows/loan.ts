// Writes a loan, with what its steps have in common said once.
import type { Lending, Start } from '../src/engine/scheduler/index.js';
import type { Loan, LoanStep } from '../src/run/protocol.js';
import { fits } from '../src/contract/stored.js';
import type { Run } from './run.js';
import { aboutRun, KNOWN_BYTES, knownOf, requestOf } from './step-request.js';

const STEP_BYTES = 100;

/** Gives a test that lets steps pass until they fill `bytes`. */
export function allowing(run: Run, bytes: number): (start: Start, after?: string[]) => boolean {
  let left = bytes;
  return (start, after) => {
    const { id, memo, item, approval, spec } = start;
    const known = knownOf(run, start);
    if (left < 0 || !fits(known, KNOWN_BYTES)) return false;
    const text = JSON.stringify([id, known, memo, item, approval, spec.branches, spec.retry, after]);
    left -= STEP_BYTES + new TextEncoder().encode(text).length;
    return left >= 0;
  };
}

export function loanOf(run: Run, sprint: number, starts: Start[], lending: Lending | undefined): Loan {
  const about = aboutRun(run);
  const { origin, retry, grants } = starts[0] ?? lending?.ahead[0]?.start ?? {};
  const shared: Loan['shared'] = {
    ...about,
    origin,
    retry,
    grants,
    phase: 'run',
    known: [],
    attemptsBefore: 0,
    attemptsInAll: 0,
    allowanceUsd: 0,
  };
  function stepOf(start: Start): LoanStep {
    const known = knownOf(run, start).filter(({ status }) => status !== 'pending' && status !== 'running');
    const { free, uses, files } = start.spec;
    const step: LoanStep = { id: start.id, goesOn: start.phase === 'prepare' && !(uses ?? files) ? free : undefined };
    for (const [key, value] of Object.entries(requestOf(run, start, known, about)))
      if (value !== Reflect.get(shared, key) && (value !== known || known.length > 0)) Reflect.set(step, key, value);
    return step;
  }
  return {
    sprint,
    shared,
    starts: starts.map(stepOf),
    ahead: lending?.ahead.map(({ start, after, upstream }) =>
      Object.assign(stepOf(start), after.length > 0 && { after, upstream, branches: start.spec.branches }),
    ),
    awaited: lending?.awaited,
    width: lending?.width,
  };
}
