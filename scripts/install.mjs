// Lets `npm start` and `npm test` work alone on a fresh clone. Plain JavaScript, since nothing is installed yet.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const root = new URL('..', import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), 'utf8'));

function isInstalled([folder, locked]) {
  if (folder === '' || locked.optional || locked.devOptional) return true;
  const manifest = `${folder}/package.json`;
  return existsSync(new URL(manifest, root)) && read(manifest).version === locked.version;
}

if (!Object.entries(read('package-lock.json').packages).every(isInstalled)) {
  console.error('Installing dependencies (npm ci)...');
  const { status } = spawnSync('npm ci --include=dev --no-audit --no-fund', {
    cwd: root,
    shell: true,
    stdio: 'inherit',
  });
  process.exitCode = status ?? 1;
}
