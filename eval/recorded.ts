import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Model } from '../src/engine/model.js';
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
