import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import { PlanwrightError } from '../../plan/failure.js';
import { sha256 } from '../../plan/hash.js';
import type { Config, Env } from '../config/index.js';
import { reasonOf } from '../system-error.js';
import { type Backend, BLOB_NAME } from './backend.js';

/** S3 asks its clients to expect the odd 500 and 503. A longer outage is left to the engine's retries. */
const PAUSES_MS = [100, 500];
const REQUEST_TIMEOUT_MS = 120_000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

function element(xml: string, name: string): string | undefined {
  return new RegExp(`<${name}>([^<]*)</${name}>`)
    .exec(xml)?.[1]
    ?.replace(/&(#?)(\w+);/g, (whole, numeric: string, entity: string) =>
      numeric ? String.fromCodePoint(Number(entity.replace('x', '0x'))) : (ENTITIES[entity] ?? whole),
    );
}

function bucketUrl(bucket: string, region: string, endpoint: string | undefined): string {
  if (endpoint) return `${endpoint.replace(/\/$/, '')}/${bucket}`;
  // AWS's wildcard certificate does not cover a bucket with a dot in its name.
  const host = `s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  return bucket.includes('.') ? `https://${host}/${bucket}` : `https://${bucket}.${host}`;
}

function refusal(location: string, status: number, xml: string): PlanwrightError {
  const code = element(xml, 'Code') ?? '';
  const said = `HTTP ${status} ${code} ${element(xml, 'Message') ?? ''}`.trim();
  if (status >= 500 || [408, 409, 429].includes(status) || ['RequestTimeout', 'IncompleteBody'].includes(code)) {
    return new PlanwrightError('store-unavailable', `The store ${location} failed: ${said}`, { retryable: true });
  }
  const hint =
    status === 403
      ? 'Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. They need GetObject, PutObject and ListBucket, and DeleteObject for gc.'
      : 'Check that the bucket exists, and check store.region and store.endpoint.';
  return new PlanwrightError('store-refused', `The store ${location} refused a request: ${said}`, { hint });
}

export function s3Backend({ location, ...settings }: Config['store'], env: Env): Backend {
  const [bucket = '', ...folders] = location.slice('s3://'.length).split('/').filter(Boolean);
  const prefix = folders.map((folder) => `${folder}/`).join('');
  const region = settings.region ?? (env['AWS_REGION'] || env['AWS_DEFAULT_REGION'] || 'us-east-1');
  const base = bucketUrl(bucket, region, settings.endpoint ?? (env['AWS_ENDPOINT_URL_S3'] || env['AWS_ENDPOINT_URL']));
  const urlOf = (blob: string): string => [base, ...folders.map(encodeURIComponent), blob].join('/');
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!accessKeyId || !secretAccessKey) {
    throw new PlanwrightError('bad-config', `The store ${location} needs credentials.`, {
      hint: 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_SESSION_TOKEN if they are temporary.',
    });
  }
  const signing = {
    accessKeyId,
    secretAccessKey,
    sessionToken: env['AWS_SESSION_TOKEN'] || undefined,
    service: 's3',
    region,
    cache: new Map(),
  };

  async function sendOnce(method: string, url: string, body?: Buffer): Promise<Buffer | PlanwrightError | undefined> {
    const request = (await import('../outbound.js')).outboundFetch(env);
    try {
      // With the body's hash signed, the server refuses an upload that was damaged on the way.
      const headers = { 'x-amz-content-sha256': sha256(body ?? '') };
      const signed = await new AwsV4Signer({ ...signing, method, url, headers }).sign();
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      const response = await request(signed.url, {
        method,
        headers: signed.headers,
        body: body as Buffer<ArrayBuffer>,
        signal,
      });
      const content = Buffer.from(await response.arrayBuffer());
      if (response.ok) return content;
      const xml = content.toString();
      return element(xml, 'Code') === 'NoSuchKey' ? undefined : refusal(location, response.status, xml);
    } catch (thrown) {
      const message = `The store ${location} cannot be reached: ${reasonOf(thrown)}`;
      return new PlanwrightError('store-unavailable', message, { retryable: true, hint: `Check that ${base} is up.` });
    }
  }

  async function send(method: string, url: string, body?: Buffer): Promise<Buffer | undefined> {
    for (let attempt = 0; ; attempt++) {
      const result = await sendOnce(method, url, body);
      if (!(result instanceof PlanwrightError)) return result;
      if (!result.retryable || attempt === PAUSES_MS.length) throw result;
      await sleep(PAUSES_MS[attempt]);
    }
  }

  return {
    read: (blob) => send('GET', urlOf(blob)),
    async write(blob, content) {
      await send('PUT', urlOf(blob), content);
    },
    async delete(blob) {
      await send('DELETE', urlOf(blob));
    },

    async *list() {
      // A page may be empty and still have a successor.
      for (let token: string | undefined = ''; token !== undefined;) {
        const from: string = token && `&continuation-token=${encodeURIComponent(token)}`;
        const xml = String(await send('GET', `${base}?list-type=2&prefix=${encodeURIComponent(prefix)}${from}`));
        for (const entry of xml.split('<Contents>').slice(1)) {
          const blob = element(entry, 'Key')?.slice(prefix.length) ?? '';
          const modifiedAt = Date.parse(element(entry, 'LastModified') ?? '');
          if (BLOB_NAME.test(blob)) yield { blob, bytes: Number(element(entry, 'Size')), modifiedAt };
        }
        token = (element(xml, 'IsTruncated') === 'true' && element(xml, 'NextContinuationToken')) || undefined;
      }
    },
  };
}
