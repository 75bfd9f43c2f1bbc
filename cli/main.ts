#!/usr/bin/env node
import { report } from './errors.js';
import { createProgram } from './program.js';

// A reader such as `head` may stop listening before we have finished.
process.stdout.on('error', (thrown: NodeJS.ErrnoException) => {
  if (thrown.code !== 'EPIPE') throw thrown;
});

try {
  await createProgram().parseAsync();
} catch (thrown) {
  process.exitCode = report(thrown, { json: process.argv.includes('--json') });
}
