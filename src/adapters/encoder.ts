// The optional sentence encoder. Its package is far larger than Planwright, so users install it themselves.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Embedding, Encoder } from '../engine/memory/encoder.js';
import { type Checked, messageOf, warning } from '../plan/diagnostics.js';
import { clip } from '../plan/json.js';
import type { Env } from './config/index.js';
import { cacheFolder } from './home.js';
import { perServices } from './per-services.js';

const PACKAGE = '@huggingface/transformers';
/** Such models read a few hundred tokens at most. */
const READ_LENGTH = 2000;

type Extract = (text: string, options: object) => Promise<{ data: Float32Array }>;

interface Transformers {
  env: Record<string, unknown>;
  LogLevel: { NONE: number };
  pipeline(task: 'feature-extraction', model: string, options: object): Promise<Extract>;
}

export interface EncoderSettings {
  workspace: string;
  env: Env;
}

async function load(id: string, library: Transformers, env: Env): Promise<Encoder> {
  const send = (await import('./outbound.js')).outboundFetch(env);
  Object.assign(library.env, {
    cacheDir: join(cacheFolder(env), 'encoders'),
    logLevel: library.LogLevel.NONE,
    async fetch(url: string, init?: object) {
      const { body, status, headers } = await send(url, { ...init, redirect: 'follow' });
      // The library caches only an instance of the global class.
      return new Response(body as ReadableStream | null, { status, headers: [...headers] });
    },
    ...(env['HF_ENDPOINT'] && { remoteHost: env['HF_ENDPOINT'] }),
  });
  const open = (dtype: string): Promise<Extract> =>
    library.pipeline('feature-extraction', id, { dtype, session_options: { intraOpNumThreads: 1 } });
  // Not every model comes with 8-bit weights.
  const extract = await open('q8').catch(() => open('fp32'));
  return {
    id,
    async encode(texts) {
      const vectors: Embedding[] = [];
      // One at a time: in a batch, the rounding of a text's vector would depend on the others.
      for (const text of texts)
        vectors.push((await extract(clip(text, READ_LENGTH), { pooling: 'mean', normalize: true })).data);
      return vectors;
    },
  };
}

/** Everything works without an encoder, so one that cannot be opened is only a warning. */
export async function openEncoder(id: string, { workspace, env }: EncoderSettings): Promise<Checked<Encoder>> {
  const without = (why: string, hint: string): Checked<Encoder> => ({
    diagnostics: [warning('no-encoder', `The encoder ${id} is not used: ${why}`, { hint })],
  });
  const require = createRequire(import.meta.url);
  let path: string;
  try {
    path = require.resolve(PACKAGE, { paths: [workspace, fileURLToPath(new URL('.', import.meta.url))] });
  } catch {
    return without(`${PACKAGE} is not installed.`, `Run: npm install --ignore-scripts ${PACKAGE}@4`);
  }
  try {
    return { value: await load(id, require(path) as Transformers, env), diagnostics: [] };
  } catch (thrown) {
    const hint = 'Name a Hugging Face model with ONNX weights, such as Xenova/all-MiniLM-L6-v2, or a folder with one.';
    return without(clip(messageOf(thrown), 300), hint);
  }
}

/** No value where none is configured, or where it cannot be opened. */
export const encoderOf = perServices(async (services): Promise<Checked<Encoder>> => {
  const { encoder } = services.config;
  return encoder === undefined ? { diagnostics: [] } : openEncoder(encoder, services);
});
