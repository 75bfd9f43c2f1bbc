// Plans on their way from one stage to the next.
import type { Catalog } from '../../src/engine/catalog.js';
import type { Diagnostic } from '../../src/plan/diagnostics.js';
import { clip } from '../../src/plan/json.js';
import { LIMITS } from '../../src/plan/limits.js';
import type { Plan } from '../../src/plan/schema.js';
import { pack, type Packed, unpack } from '../../src/run/archive.js';
import type { Handle, StageInput } from '../../src/run/protocol.js';
import { headOf, keep, load, type Stored } from '../../src/contract/stored.js';
import type { Runtime } from '../runtime.js';

const DIAGNOSTIC_BYTES = 50_000;

/** Planning passes a few values, a few times, so history can take larger ones than a task's and spare the store. */
export const DRAFT_BYTES = 8192;

/** The next stage usually runs on this worker, and reading a large plan back would double the memory that it takes. */
let latest: { blob: string; plan: Plan } | undefined;

export async function keepDraft({ store }: Runtime, plan: Plan): Promise<Handle> {
  const packed = await pack(store, plan);
  const stored = await keep(store, packed, packed.chunks ? 0 : DRAFT_BYTES);
  if (packed.chunks && 'blob' in stored) latest = { blob: stored.blob, plan };
  return stored;
}

export async function loadDraft({ store }: Runtime, handle: Handle): Promise<Plan> {
  if ('blob' in handle && handle.blob === latest?.blob) return latest.plan;
  return unpack(store, await load(store, handle as Stored<Packed>));
}

export function forgetDrafts(): void {
  latest = undefined;
}

/** Diagnostics as history may hold them: errors first, bounded, and with no secret. */
export function reportable({ services }: Runtime, diagnostics: Diagnostic[]): Diagnostic[] {
  const first = diagnostics.toSorted((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
  const clipped = services
    .redact(first.slice(0, LIMITS.diagnostics))
    .map((each) => ({ ...each, message: clip(each.message, 1000), hint: each.hint && clip(each.hint, 1000) }));
  return headOf(clipped, DIAGNOSTIC_BYTES);
}

export function catalogFor({ services }: Runtime, { tasks }: Plan): Promise<Catalog> {
  return services.catalog({ tasks });
}

export async function loadIds({ store }: Runtime, ids: Handle | undefined): Promise<string[]> {
  return ids ? load(store, ids as Stored<string[]>) : [];
}

export async function fixedTasks(runtime: Runtime, { fixed }: StageInput): Promise<Set<string>> {
  return new Set(await loadIds(runtime, fixed));
}
