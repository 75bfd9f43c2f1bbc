// From `GOAL|FILE` and its options to what a run is started with.
import { existsSync } from 'node:fs';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import { valueOf } from '../src/plan/failure.js';
import type { RunRequest } from '../src/run/messages.js';
import { decodeText } from '../src/sources/document/index.js';
import { readDomainFile } from '../src/sources/domain/index.js';
import { readPlanFile } from '../src/sources/plan-file.js';
import { namesFile, type RequestOptions, usageError } from './command.js';
import { readInputs, readSource } from './plan-files.js';

export interface Prepared {
  request: RunRequest;
  locate?: (diagnostics: Diagnostic[]) => Diagnostic[];
}

export async function prepare(target: string, options: RequestOptions): Promise<Prepared> {
  const { request, locate } = await subjectOf(target, options);
  const declared = request.plan?.inputs ?? (typeof request.domain === 'object' ? request.domain.inputs : undefined);
  const inputs = options.input && (await readInputs(options.input, declared));
  const constraints = options.budget === undefined ? undefined : { budgetUsd: options.budget };
  return { request: { ...request, inputs, constraints, strategy: options.strategy }, locate };
}

async function subjectOf(target: string, { domain, problem, strategy }: RequestOptions): Promise<Prepared> {
  if (problem !== undefined || /\.[hp]ddl$/i.test(domain ?? ''))
    return { request: await hddlRequest(target, domain, problem) };
  if (!target.trim())
    throw usageError(
      'A goal or a plan file is needed.',
      'Give a goal in quotes, or try `planwright init` for a starter.',
    );
  // A folder is no goal either, and must not be sent to a model as one.
  const isPath = namesFile(target) || (domain === undefined && existsSync(target));
  if (!isPath) return { request: await goalRequest(target, domain) };
  if (domain !== undefined || strategy !== undefined) {
    throw usageError(
      `${target} is a plan already, so there is nothing for --domain or --strategy to plan.`,
      'Give a goal, or leave them out.',
    );
  }
  const document = readPlanFile(await readSource(target), target);
  return {
    request: { plan: valueOf(document) },
    locate: (diagnostics) => [...document.diagnostics, ...document.locate(diagnostics)],
  };
}

/** `domain` is a file, or the name of a domain in the worker's configuration. */
export async function goalRequest(goal: string, domain?: string): Promise<RunRequest> {
  if (domain === undefined || !namesFile(domain)) return { goal, domain };
  return { goal, domain: valueOf(readDomainFile(await readSource(domain), domain)) };
}

async function hddlRequest(goal: string, domain?: string, problem?: string): Promise<RunRequest> {
  if (domain === undefined || problem === undefined) {
    throw usageError('HDDL needs both a domain and a problem.', 'Give --domain D.hddl --problem P.hddl.');
  }
  const { readHddl } = await import('../src/sources/hddl/index.js');
  const hddl = { domain: decodeText(await readSource(domain)), problem: decodeText(await readSource(problem)) };
  const { name } = valueOf(readHddl(hddl, { domain, problem }));
  return { goal: goal || `Solve ${name}`, options: { hddl } };
}
