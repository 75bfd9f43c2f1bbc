import { LRUCache } from 'lru-cache';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import { packJson, unpackJson } from '../../plan/json-text.js';
import { clip } from '../../plan/json.js';
import type { Store } from '../../contract/stored.js';
import type { Config, Env } from '../config/index.js';
import { type Keyring, openKeyring } from '../encryption.js';
import { type Backend, BLOB_NAME, type BlobEntry } from './backend.js';
import { folderBackend } from './folder.js';
import { decodeBlob, encodeBlob } from './format.js';

export type { BlobEntry };

export interface BlobStore extends Store {
  readonly location: string;
  list(): AsyncIterable<BlobEntry>;
  delete(blob: string): Promise<void>;
}

export type StoreConfig = Pick<Config, 'store' | 'home' | 'encryption'>;

interface Entry {
  value: unknown;
  bytes: number;
}

/** What a cache entry costs besides its JSON, so that many tiny blobs are bounded too. */
const ENTRY_BYTES = 256;

async function backendOf({ store, home }: StoreConfig, env: Env): Promise<Backend> {
  if (!store.location.includes('://')) return folderBackend(store.location, home);
  if (/^s3:\/\/[^/]/.test(store.location)) return (await import('./s3.js')).s3Backend(store, env);
  throw new PlanwrightError('bad-config', `The store "${store.location}" is neither a folder nor a bucket.`, {
    hint: 'Write "store: { location: s3://BUCKET/PREFIX, endpoint: URL }".',
  });
}

function missing(blob: string, location: string): PlanwrightError {
  const message = `This worker cannot see the run's store: the blob ${clip(blob, 64)} is not in ${location}.`;
  return new PlanwrightError('blob-missing', message, {
    hint: 'Give every worker the same store, a shared folder or "store: s3://BUCKET/PREFIX", then continue the run with `planwright retry`.',
  });
}

/** Touches nothing, and needs no key, until it is used. A fault that may pass is a `retryable` error. */
export function openStore(config: StoreConfig, env: Env): BlobStore {
  const { location, cacheMb } = config.store;
  let keys: Keyring | undefined;
  let opened: Promise<Backend> | undefined;
  const maxSize = Math.max(1, Math.ceil(cacheMb * 2 ** 20));
  // A read under way is shared, so that a hundred tasks that need one page fetch it once.
  const cache = new LRUCache<string, Entry>({
    maxSize,
    // The blob that was read last stays, however large it is.
    sizeCalculation: ({ bytes }) => Math.min(bytes + ENTRY_BYTES, maxSize),
    fetchMethod: read,
    ignoreFetchAbort: true,
  });

  function keyring(): Keyring {
    keys ??= openKeyring(config, env);
    return keys;
  }

  function backend(): Promise<Backend> {
    opened ??= backendOf(config, env);
    return opened;
  }

  async function read(blob: string): Promise<Entry> {
    const source = await backend();
    const content = BLOB_NAME.test(blob) ? await source.read(blob) : undefined;
    if (!content) throw missing(blob, location);
    const json = decodeBlob(blob, content, keyring());
    return { value: unpackJson(json.toString()), bytes: json.length };
  }

  return {
    location,

    // Written even if it is there already: that mends a damaged copy, and tells `gc` that the blob is in use again.
    async put(value) {
      const json = Buffer.from(packJson(value));
      const blob = sha256(json);
      await (await backend()).write(blob, encodeBlob(json, keyring()));
      return { blob, bytes: json.length };
    },

    async get<T>(blob: string) {
      return (await cache.forceFetch(blob)).value as T;
    },

    async *list() {
      yield* (await backend()).list();
    },

    async delete(blob) {
      cache.delete(blob);
      if (BLOB_NAME.test(blob)) await (await backend()).delete(blob);
    },
  };
}

/** A store of its own within the store, which the outer one does not list. Its reader keeps what it needs. */
export function openFolderOfStore(config: StoreConfig, env: Env, name: string): BlobStore {
  const location = `${config.store.location.replace(/\/$/, '')}/${name}`;
  return openStore({ ...config, store: { ...config.store, location, cacheMb: 0 } }, env);
}
