// Whether a request is the one with which a run was started, read from the input of the run's latest execution.
import { fromPayloadsAtIndex } from '@temporalio/common';
import { PlanwrightError } from '../plan/failure.js';
import { planHash } from '../plan/hash.js';
import { canonical, isObject, type Json, type JsonObject, own, valueAt } from '../plan/json.js';
import { type Packed, unpack, withInputsRead } from '../run/archive.js';
import type { RunRequest } from '../contract/messages.js';
import { load, type Reader, type Stored } from '../contract/stored.js';
import { bindInputs, inputValues, readPlanValue } from '../sources/plan-file.js';
import { shellWord } from '../views/style.js';
import { someOf } from '../text/format.js';
import type { Session } from './session.js';

/** What the request leaves out contradicts nothing, so that a bare `run FILE --id ID` still finds its run. */
export async function checkSameRequest(
  session: Session,
  id: string,
  request: RunRequest,
  ifDifferent: 'attach' | 'refuse',
): Promise<void> {
  const original = await originalRequest(session, id);
  if (!original) return;
  const different = differences(original, request);
  if (different.length > 0) {
    const message = `The id ${id} is taken by a run that differs in ${someOf(different)}. Nothing was started.`;
    if (ifDifferent === 'attach') return session.notice(message);
    const run = shellWord(id);
    throw new PlanwrightError('different-request', message, {
      hint: `Give another id for a new run, or see that one with \`planwright status ${run}\`. To change its plan, use \`replan ${run} --plan FILE\`, or \`retry ${run} --plan FILE\` if it has failed.`,
    });
  }
  const omitted = Object.keys(original.inputs ?? {}).filter((name) => own(request.inputs, name) === undefined);
  if (omitted.length > 0)
    session.notice(`Run ${id} keeps the inputs that it was started with, which differ in ${someOf(omitted)}.`);
  if (request.constraints && !isSame(request.constraints, original.constraints))
    session.notice(
      `Run ${id} keeps its own budget and constraints, which differ. \`budget\` and \`replan\` change them.`,
    );
}

function differences(original: RunRequest, request: RunRequest): string[] {
  const [before, after] = [original, request].map(({ plan }) => plan && readPlanValue(plan).value);
  const samePlan = before && after ? planHash(before) === planHash(after) : isSame(original.plan, request.plan);
  const parts = (['goal', 'domain', 'strategy', 'options'] as const).filter(
    (part) => request[part] !== undefined && !isSame(request[part], original[part]),
  );
  // Bound first, so that the text "5" is the number 5, and a default is the same as its value given.
  const declared = { inputs: before?.inputs ?? (typeof original.domain === 'object' ? original.domain.inputs : {}) };
  const [had, wanted] = [original, request].map(({ inputs }) => {
    return { ...inputs, ...inputValues(bindInputs(declared, inputs).value ?? {}) };
  });
  const inputs = Object.keys(request.inputs ?? {}).filter((name) => !isSame(own(had, name), own(wanted, name)));
  return [
    ...(samePlan ? [] : ['its plan']),
    ...parts.map((part) => `its ${part}`),
    ...inputs.map((name) => `the input ${name}`),
    ...(Boolean(original.planOnly) === Boolean(request.planOnly) ? [] : ['whether the plan is run']),
  ];
}

function isSame(a: unknown, b: unknown): boolean {
  return canonical(a ?? null) === canonical(b ?? null);
}

async function originalRequest({ temporal, store }: Session, workflowId: string): Promise<RunRequest | undefined> {
  const { namespace, loadedDataConverter } = temporal.options;
  const query = { namespace, execution: { workflowId }, maximumPageSize: 1 };
  const { history } = await temporal.workflowService.getWorkflowExecutionHistory(query);
  const started = history?.events?.[0]?.workflowExecutionStartedEventAttributes;
  if (started?.workflowType?.name !== 'planWorkflow') return undefined;
  let payloads = started.input?.payloads ?? [];
  for (const codec of loadedDataConverter.payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
  let request = await unwrap(store, fromPayloadsAtIndex(loadedDataConverter.payloadConverter, 0, payloads));
  while (isObject(request) && isObject(request['request']))
    request = await load(store, request['request'] as unknown as Stored);
  if (!isObject(request)) return undefined;
  const plan = isObject(request['plan']) ? await unpack(store, request['plan'] as unknown as Packed) : undefined;
  return { ...withInputsRead(request), plan };
}

/** A retry and a roll-over each carry a reference to the first request. */
async function unwrap(store: Reader, input: Json): Promise<unknown> {
  if (!isObject(input) || !('retry' in input || 'rollOver' in input)) return input;
  let saved = input['rollOver'];
  if (isObject(saved) && Array.isArray(saved['pieces'])) {
    const pieces = await Promise.all(saved['pieces'].map((blob) => store.get<string>(blob as string)));
    saved = JSON.parse(pieces.join('')) as JsonObject;
  }
  const request = valueAt(saved, ['facts', 'request']) ?? valueAt(input, ['retry', 'identity', 'request']);
  return request && { request };
}
