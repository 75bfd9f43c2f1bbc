// The download that Temporal's SDKs make (`get_or_download` in sdk-core's ephemeral_server): the same service, query
// and retries. The SDK offers it only as a side effect of starting a server that dies with its parent.
import { chmod, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { z } from 'zod';
import { reasonOf } from '../system-error.js';

const SERVICE = 'https://temporal.download';
const ATTEMPTS = 4;
const TIMEOUT_MS = 10 * 60_000;
const PLATFORMS: Partial<Record<NodeJS.Platform, string>> = { win32: 'windows', darwin: 'darwin' };
const ARCHITECTURES: Partial<Record<NodeJS.Architecture, string>> = { x64: 'amd64', arm: 'arm64', arm64: 'arm64' };

const releaseSchema = z.object({ archiveUrl: z.url(), fileToExtract: z.string() });

export async function downloadTemporal(destination: string, env: NodeJS.ProcessEnv): Promise<void> {
  const url = releaseUrl(env['PLANWRIGHT_TEMPORAL_MIRROR'] || SERVICE);
  const send = (await import('../outbound.js')).outboundFetch(env);
  const release = parseRelease(await get(url, send), url);
  const folder = await mkdtemp(join(dirname(destination), 'download-'));
  try {
    await writeFile(join(folder, 'release.tar.gz'), await get(release.archiveUrl, send));
    await execa('tar', ['-xzf', 'release.tar.gz', '--', release.fileToExtract], { cwd: folder });
    await chmod(join(folder, release.fileToExtract), 0o755);
    await rename(join(folder, release.fileToExtract), destination);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function releaseUrl(service: string): string {
  const arch = ARCHITECTURES[process.arch];
  if (arch === undefined) throw new Error(`there is no build for ${process.arch}`);
  const sdk = z
    .object({ version: z.string() })
    .parse(createRequire(import.meta.url)('@temporalio/worker/package.json'));
  const query = new URLSearchParams({
    arch,
    platform: PLATFORMS[process.platform] ?? 'linux',
    format: 'tar.gz',
    'sdk-name': 'sdk-typescript',
    'sdk-version': sdk.version,
  });
  return `${service.replace(/\/$/, '')}/cli/default?${query.toString()}`;
}

function parseRelease(body: Buffer, url: string): z.output<typeof releaseSchema> {
  try {
    return releaseSchema.parse(JSON.parse(body.toString()));
  } catch (cause) {
    throw new Error(`${new URL(url).host} did not describe a release`, { cause });
  }
}

async function get(url: string, send: typeof fetch): Promise<Buffer> {
  let reason = '';
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt > 0) await sleep(100 * 2 ** attempt);
    try {
      const response = await send(url, { redirect: 'follow', signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.ok) return Buffer.from(await response.arrayBuffer());
      reason = `answered HTTP ${response.status}`;
      if (response.status < 500 && response.status !== 429) break;
    } catch (thrown) {
      reason = `could not be reached (${reasonOf(thrown)})`;
    }
  }
  throw new Error(`${new URL(url).host} ${reason}`);
}
