import fc from 'fast-check';
import { expect, it } from 'vitest';
import { succeed } from '../../activities/steps/output.js';
import { listOf } from '../../activities/steps/items.js';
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

const bytesOf = (text, spell) => [...Buffer.from(text)].map(spell).join('');
const hex = (number, width = 2) => number.toString(16).padStart(width, '0');
const unicodeEscapes = (text, which) => text.replace(which, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);
const base64 = (text) => Buffer.from(text).toString('base64');
const wrapped = (text, width, end) => text.match(new RegExp(`.{1,${width}}`, 'g')).join(end);

it.each([
  ["Python's JSON", (text) => unicodeEscapes(JSON.stringify(text), /[^ -~]/g)],
  ["Go's JSON", (text) => unicodeEscapes(JSON.stringify(text), /[&<>]/g)],
  ["PHP's JSON", (text) => JSON.stringify(text).replaceAll('/', '\\/')],
  ['JSON in JSON', (text) => JSON.stringify(unicodeEscapes(JSON.stringify(text), /[^ -~]/g))],
  ["Python's quote", (text) => encodeURIComponent(text).replaceAll('%2F', '/')],
  ['lower-case percents', (text) => encodeURIComponent(text).replace(/%../g, (escape) => escape.toLowerCase())],
  ['a URL in a URL', (text) => encodeURIComponent(encodeURIComponent(text))],
  ['a form', (text) => new URLSearchParams({ text }).toString()],
  [
    'HTML',
    (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll("'", '&#x27;').replaceAll('"', '&#34;'),
  ],
  ['CSV', (text) => text.replaceAll('"', '""')],
  ["a shell's trace", (text) => text.replaceAll("'", "'\\''")],
  ["Python's bytes", (text) => bytesOf(text, (byte) => (byte < 128 ? String.fromCharCode(byte) : `\\x${hex(byte)}`))],
  ['wrapped base64', (text) => wrapped(base64(`user:${text}`), 7, '\r\n')],
  ['wrapped base64 in JSON', (text) => JSON.stringify(wrapped(base64(text), 7, '\n')).replaceAll('/', '\\/')],
  ['base64 in a URL', (text) => encodeURIComponent(base64(text))],
  ['upper-case hex', (text) => wrapped(bytesOf(text, (byte) => hex(byte)).toUpperCase(), 6, '\n')],
  ['hex with colons', (text) => bytesOf(text, (byte) => `${hex(byte)}:`)],
])('finds any secret in %s', (_, spell) => {
  const unit = fc.constantFrom(...'aZ09/+=&<>%\\"\' ?ö€'.split(''), '😀');
  const secrets = fc.string({ unit, minLength: 8 }).map((text) => `k${text}k`);
  const property = fc.property(secrets, (secret) => {
    // What is left is the format's own frame, and at most a digit of base64 at each end.
    expect(redactor([secret])(spell(secret))).toMatch(/^[^]{0,10}\[redacted\][^]{0,12}$/);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it('leaves what surrounds a secret as it was', () => {
  const redact = redactor(['pö w/d', 'dummy-secret']);
  expect(redact(String.raw`a%20\n "p\u00f6 w\/d" &amp; p%C3%B6+w%2Fd dummy%2dsecret%21 Dummy secret`)).toBe(
    String.raw`a%20\n "[redacted]" &amp; [redacted] [redacted]%21 Dummy secret`,
  );
});

it('finds a short secret as a number, unless that is shorter still', () => {
  expect(redactor(['482913', '012345', '0000'])([482913, 12345, 0, 48291])).toEqual([
    '[redacted]',
    '[redacted]',
    0,
    48291,
  ]);
});

it('finds a secret as long as a key file', () => {
  const key = base64(bytesOf('x'.repeat(2400), (_, index) => hex((index * index) % 4093)));
  const file = JSON.stringify({ key: wrapped(key, 64, '\n') });
  expect(redactor([file])(file).replaceAll('[redacted]', '')).toBe('');
});

it('redacts again what an expression decodes', async () => {
  const { services } = await openProject({ config: { secrets: ['KEY'] }, env: { KEY: 'dummy-secret' } });
  // The first pass cannot know a secret that has been cut up.
  const stdout = '["dummy-", "secret"]';
  const task = { taskId: 'a', type: 'script', outputs: { list: '${{ [fromJson(output.stdout).join()] }}' } };
  expect((await succeed({ services }, task, {}, { stdout })).output).toEqual({ value: { list: ['[redacted]'] } });
  const each = { forEach: '${{ [fromJson(tasks.a.output.stdout).join()] }}' };
  const scope = { tasks: { a: { output: { stdout } } } };
  expect(await listOf({ services, task: each, scope, progress: {} })).toEqual(['[redacted]']);
});
