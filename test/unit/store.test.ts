import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openKeyring, payloadCodecs } from '../../src/adapters/encryption.js';
import { decodeBlob, encodeBlob } from '../../src/adapters/store/format.js';
import { openStore } from '../../src/adapters/store/index.js';
import { sha256 } from '../../src/plan/hash.js';
import { startHttpServer } from '../support/http-server.js';
import { openProject } from '../support/project.js';

const KEYS = { OLD: 'o'.repeat(32), NEW: 'n'.repeat(32) };

async function folderStore(options = {}) {
  const { services, path } = await openProject(options);
  const fileOf = (blob) => join(services.store.location, blob.slice(0, 2), blob);
  return { ...services, path, fileOf };
}

async function listed(store) {
  const entries = [];
  for await (const entry of store.list()) entries.push(entry);
  return entries;
}

describe('a folder store', () => {
  it('names a value by its content, and keeps itself out of git', async () => {
    const { store, path } = await folderStore();
    const ref = await store.put({ text: 'é' });
    expect(ref).toEqual({ blob: sha256('{"text":"é"}'), bytes: 13 });
    expect(await store.get(ref.blob)).toEqual({ text: 'é' });
    expect(existsSync(path('.planwright/.gitignore'))).toBe(true);
  });

  it('catches damage, and is mended by putting the value again', async () => {
    const { store, fileOf } = await folderStore();
    const { blob } = await store.put({ amount: 100 });
    writeFileSync(fileOf(blob), readFileSync(fileOf(blob), 'utf8').replace('100', '900'));
    await expect(store.get(blob)).rejects.toMatchObject({ code: 'blob-damaged', retryable: false });
    await store.put({ amount: 100 });
    expect(await store.get(blob)).toEqual({ amount: 100 });
  });

  it('refuses a newer format by name', async () => {
    const { store, fileOf } = await folderStore();
    const { blob } = await store.put(1);
    writeFileSync(fileOf(blob), 'planwright-blob 2 zstd\n...');
    await expect(store.get(blob)).rejects.toThrow('has format 2');
  });

  it.each(['a'.repeat(64), '../../planwright.config.yaml'])('says that it cannot see %s', async (blob) => {
    const { store } = await folderStore({ files: { 'planwright.config.yaml': '' } });
    await expect(store.get(blob)).rejects.toMatchObject({
      code: 'blob-missing',
      message: expect.stringContaining("cannot see the run's store"),
    });
  });

  it('calls a failure of the disk passing', async () => {
    const { store, path } = await folderStore({ config: { store: 'blobs' }, files: { blobs: 'a file is in the way' } });
    await expect(store.put(1)).rejects.toMatchObject({ code: 'store-unavailable', retryable: true });
    rmSync(path('blobs'));
    expect(await store.get((await store.put(1)).blob)).toBe(1);
  });

  it('caches what was read last, up to its limit', async () => {
    const { store } = await folderStore({ config: { store: { cacheMb: 0.25 } } });
    const [a, b, c] = await Promise.all(
      ['a', 'b', 'c'].map(async (letter) => (await store.put(letter.repeat(100_000))).blob),
    );
    for (const blob of [a, b, a, c]) await store.get(blob);
    rmSync(store.location, { recursive: true });
    const reads = await Promise.allSettled([a, b, c].map((blob) => store.get(blob)));
    expect(reads.map((read) => read.status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  });

  it('lists and deletes, and makes a blob young again when it is put again', async () => {
    const { store, fileOf } = await folderStore();
    const { blob } = await store.put('kept');
    await store.delete((await store.put('dropped')).blob);
    utimesSync(fileOf(blob), 1, 1);
    expect(await listed(store)).toMatchObject([{ blob, modifiedAt: 1000 }]);
    await store.put('kept');
    expect((await listed(store))[0].modifiedAt).toBeGreaterThan(1000);
  });
});

describe('encryption', () => {
  it('hides a blob, and still reads it after the key is rotated', async () => {
    const { store, config, fileOf } = await folderStore({ config: { encryption: { keyEnv: 'OLD' } }, env: KEYS });
    const { blob } = await store.put('card number');
    expect(readFileSync(fileOf(blob), 'latin1')).not.toContain('card');
    const reopened = (encryption) => openStore({ ...config, encryption }, KEYS);
    expect(await reopened({ keyEnv: 'NEW', oldKeyEnvs: ['OLD'] }).get(blob)).toBe('card number');
    await expect(reopened({ keyEnv: 'NEW' }).get(blob)).rejects.toMatchObject({ code: 'missing-key' });
    await expect(reopened(undefined).get(blob)).rejects.toMatchObject({ code: 'missing-key' });
  });

  it('never falls back to plain text when the key is missing or weak', async () => {
    const { store, config } = await folderStore({ config: { encryption: { keyEnv: 'NEW' } } });
    await expect(store.put(1)).rejects.toThrow('NEW is not set');
    expect(() => payloadCodecs(config, { NEW: 'password' })).toThrow('shorter than');
  });

  it('seals payloads, and lets plain ones through', async () => {
    const [codec] = payloadCodecs({ encryption: { keyEnv: 'NEW' } }, KEYS);
    const payload = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('"card\nnumber"') };
    const [sealed] = await codec.encode([payload]);
    expect(Buffer.from(sealed.data).toString('latin1')).not.toContain('card');
    expect(await codec.decode([sealed, payload])).toEqual([payload, payload]);
    expect(payloadCodecs({}, KEYS)).toEqual([]);
  });

  it('reads back any value, and refuses it once any bit has changed', () => {
    const rings = [openKeyring({}, {}), openKeyring({ encryption: { keyEnv: 'NEW' } }, KEYS)];
    const property = fc.property(fc.json(), fc.constantFrom(...rings), fc.nat(), (text, ring, position) => {
      const content = encodeBlob(Buffer.from(text), ring);
      expect(decodeBlob(sha256(text), content, ring).toString()).toBe(text);
      content[position % content.length] ^= 1 << (position % 7);
      expect(() => decodeBlob(sha256(text), content, ring)).toThrow(/damaged|format|key/);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('an S3 store', () => {
  const fault = (status, code) => ({ status, body: `<Error><Code>${code}</Code><Message>No.</Message></Error>` });

  async function bucket(answer) {
    const server = await startHttpServer(answer);
    onTestFinished(server.close);
    const env = { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'dummy' };
    const { services } = await openProject({
      config: { store: { location: 's3://runs/team', endpoint: server.url } },
      env,
    });
    return { server, store: services.store };
  }

  it('rides out a SlowDown, and hands a longer outage to the engine', async () => {
    const brief = await bucket((_, earlier) => (earlier === 0 ? fault(503, 'SlowDown') : {}));
    await brief.store.put(1);
    expect(brief.server.requests).toHaveLength(2);
    const { store } = await bucket(() => fault(500, 'InternalError'));
    await expect(store.put(1)).rejects.toMatchObject({ code: 'store-unavailable', retryable: true });
  });

  it.each([
    [404, 'NoSuchKey', 'blob-missing'],
    [404, 'NoSuchBucket', 'store-refused'],
    [403, 'AccessDenied', 'store-refused'],
    [301, 'PermanentRedirect', 'store-refused'],
  ])('does not repeat a %i %s', async (status, name, code) => {
    const { store, server } = await bucket(() => fault(status, name));
    await expect(store.get('a'.repeat(64))).rejects.toMatchObject({ code, retryable: false });
    expect(server.requests).toHaveLength(1);
  });

  it('follows a listing through an empty page, and leaves out objects that are not blobs', async () => {
    const object = (key) =>
      `<Contents><Key>team/${key}</Key><LastModified>1970-01-01T00:00:01.000Z</LastModified><Size>7</Size></Contents>`;
    const { store } = await bucket(({ path }) => ({
      body: path.includes('continuation-token=a%2Bb%26c')
        ? `<IsTruncated>false</IsTruncated>${object('notes.txt')}${object('b'.repeat(64))}`
        : '<IsTruncated>true</IsTruncated><NextContinuationToken>a+b&amp;c</NextContinuationToken>',
    }));
    expect(await listed(store)).toEqual([{ blob: 'b'.repeat(64), bytes: 7, modifiedAt: 1000 }]);
  });
});
