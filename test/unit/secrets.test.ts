import fc from 'fast-check';
import { expect, it } from 'vitest';
import { redactor } from '../../src/adapters/secrets.js';
import { openProject } from '../support/project.js';

it('gives only the secrets that the configuration lists, and names a missing one', async () => {
  const env = { LISTED: 'from-a-file\n', UNLISTED: 'dummy-value', SHORT: 'ab' };
  const { secret } = (await openProject({ config: { secrets: ['LISTED', 'UNSET', 'SHORT'] }, env })).services;
  expect(secret('LISTED')).toBe('from-a-file');
  expect(() => secret('UNLISTED')).toThrow(
    expect.objectContaining({ hint: expect.stringContaining('secrets: [LISTED, UNSET, SHORT, UNLISTED]') }),
  );
  expect(() => secret('UNSET')).toThrow(expect.objectContaining({ code: 'missing-secret', retryable: false }));
  expect(() => secret('SHORT')).toThrow('too short');
});

it('redacts the credentials that the configuration hands on, and no ordinary setting', async () => {
  const env = {
    ANTHROPIC_API_KEY: 'model-dummy',
    GH: 'header-dummy',
    DB: 'postgres://app:p%40ss-dummy@db.invalid/x',
    AGENT_TOKEN: 'agent-dummy',
    DIR: '/srv/documents',
  };
  const config = {
    mcpServers: {
      a: { url: 'https://mcp.invalid', headers: { Authorization: 'Bearer ${GH}' } },
      b: { command: 'b', args: ['${DIR}'], env: { API_KEY: 'literal-dummy' } },
    },
    connections: { db: '${DB}' },
    agents: { coder: { command: ['c'], env: ['AGENT_TOKEN'] } },
  };
  const { redact } = (await openProject({ config, env })).services;
  expect(redact('model-dummy header-dummy p@ss-dummy literal-dummy agent-dummy /srv/documents')).toBe(
    `${'[redacted] '.repeat(5)}/srv/documents`,
  );
});

it('reaches keys, nested values and numbers, and leaves a clean value as the same object', () => {
  const redact = redactor(['dummy-secret', '4242424242424242']);
  expect(redact({ 'dummy-secret': [{ card: 4242424242424242, n: 1 }, null] })).toEqual({
    '[redacted]': [{ card: '[redacted]', n: 1 }, null],
  });
  const clean = { list: [1, { a: 'b' }], none: undefined };
  expect(redact(clean)).toBe(clean);
});

it('finds any secret as JSON, in a URL and in base64, and is done after one pass', () => {
  const encodings = [
    (text) => text,
    JSON.stringify,
    encodeURIComponent,
    (text) => Buffer.from(text).toString('base64'),
    (text) => Buffer.from(text).toString('base64url'),
  ];
  const secrets = fc.string({ minLength: 6, unit: 'grapheme' }).map((text) => `k${text}k`);
  const property = fc.property(secrets, fc.string(), fc.constantFrom(...encodings), (secret, before, encode) => {
    const redact = redactor([secret]);
    const redacted = redact(encode(`${before}${secret}!`));
    expect(redacted).toContain('[redacted]');
    expect(redacted).not.toContain(secret);
    expect(redact(redacted)).toBe(redacted);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
