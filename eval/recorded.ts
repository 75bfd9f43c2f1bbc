import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openEncoder } from '../src/adapters/encoder.js';
import { type Encoder, withKnown } from '../src/engine/memory/encoder.js';
import type { Model } from '../src/engine/model.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { sha256 } from '../src/plan/hash.js';
import { canonical } from '../src/plan/json.js';

/** Keeps each request with its reply, to be read later, and so that only what has changed is asked again. */
export function recorded(model: Model, folder: string): Model {
  mkdirSync(folder, { recursive: true });
  return {
    info: model.info,
    async generate(request) {
      const file = join(folder, `${sha256(canonical([model.info.id, request])).slice(0, 24)}.json`);
      if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8')).reply;
      const reply = await model.generate(request);
      writeFileSync(file, JSON.stringify({ request, reply }, null, 2));
      return reply;
    },
  };
}

/** With a folder, the embeddings are kept there when the process ends. */
export async function recordedEncoder(id: string, folder: string | undefined): Promise<Encoder> {
  const { value: encoder, diagnostics } = await openEncoder(id, { workspace: process.cwd(), env: process.env });
  if (!encoder) throw PlanwrightError.from(diagnostics.map((one) => ({ ...one, severity: 'error' })));
  if (folder === undefined) return withKnown(encoder, new Map());
  mkdirSync(folder, { recursive: true });
  const file = join(folder, `embeddings-${sha256(id).slice(0, 12)}.json`);
  const known = new Map<string, string>(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : []);
  const { size } = known;
  process.on('exit', () => known.size > size && writeFileSync(file, JSON.stringify([...known])));
  return withKnown(encoder, known);
}
