import { createRequire } from 'node:module';

// By the package's own name, which finds the manifest from the source and from any build of it alike.
const manifest: { version: string } = createRequire(import.meta.url)('planwright/package.json');

export const VERSION = manifest.version;
