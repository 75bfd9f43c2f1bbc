import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, it, onTestFinished } from 'vitest';
import { http } from '../../activities/tasks/http.js';
import { decodeBody } from '../../src/adapters/http/reply-body.js';
import { encodeBody } from '../../src/adapters/http/request-body.js';
import { readJson, writeJson } from '../../src/plan/json-text.js';
import { startHttpServer } from '../support/http-server.js';
import { openProject } from '../support/project.js';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';
const PNG = Buffer.from('89504e470d0a1a0aff00', 'hex');
const LONG = readJson('7615917337495251231');
const latin1 = (text) => Buffer.from(text, 'latin1');

describe('a request body', () => {
  it.each([
    [undefined, { id: LONG }, '{"id":7615917337495251231}'],
    ['text/plain', { a: 1 }, '{"a":1}'],
    ['application/x-amz-json-1.1', { a: 1 }, '{"a":1}'],
    ['application/x-ndjson', [{ a: 1 }, { id: LONG }], '{"a":1}\n{"id":7615917337495251231}\n'],
    [FORM, { a: 'x&b=é z', n: [1, LONG], none: null }, 'a=x%26b%3D%C3%A9+z&n=1&n=7615917337495251231&none='],
    [`${FORM}; charset=ISO-8859-1`, { a: 'é' }, 'a=%E9'],
    ['text/csv; charset=windows-1252', 'José €', 'Jos\xe9 \x80'],
    ['application/octet-stream', 'test', 'test'],
    ['application/octet-stream', 'deadbeef'.repeat(4), 'deadbeef'.repeat(4)],
    ['application/pdf', '%PDF-1.4', '%PDF-1.4'],
    ['image/png', PNG.toString('base64'), PNG.toString('latin1')],
  ])('of type %s is sent as that means it (%#)', (type, body, sent) => {
    expect(encodeBody(body, type).bytes.toString('latin1')).toBe(sent);
  });

  it('that is a nested form has brackets', () => {
    const body = {
      metadata: { order: 7 },
      items: [{ price: 'p', rates: ['a', 'b'] }],
      expand: ['x'],
      'y[]': [1],
      z: [],
    };
    expect(decodeURIComponent(String(encodeBody(body, FORM).bytes))).toBe(
      'metadata[order]=7&items[0][price]=p&items[0][rates][]=a&items[0][rates][]=b&expand[]=x&y[]=1&z=',
    );
  });

  it('that is multipart is read by another parser, and is the same on every attempt', async () => {
    const file = {
      filename: 'é "1".png',
      contentType: 'image/png',
      content: PNG.toString('base64'),
      encoding: 'base64',
    };
    const body = { title: 'a\nb', tag: [1, LONG], data: { content: { a: 1 } }, file };
    const { bytes, contentType } = encodeBody(body, MULTIPART);
    const form = await new Response(bytes, { headers: { 'content-type': contentType } }).formData();
    expect(['title', 'tag', 'data'].flatMap((name) => form.getAll(name))).toEqual([
      'a\nb',
      '1',
      writeJson(LONG),
      '{"a":1}',
    ]);
    expect(form.get('file')).toMatchObject({ name: 'é "1".png', type: 'image/png' });
    expect(Buffer.from(await form.get('file').arrayBuffer())).toEqual(PNG);
    expect(encodeBody(body, MULTIPART)).toEqual({ bytes, contentType });
  });

  it('that is a list of parts keeps a given boundary', () => {
    const parts = [{ content: { name: 'a' } }, { content: 'x,y', contentType: 'text/csv' }];
    expect(String(encodeBody(parts, 'multipart/related; boundary=b').bytes)).toBe(
      '--b\r\nContent-Type: application/json\r\n\r\n{"name":"a"}\r\n--b\r\nContent-Type: text/csv\r\n\r\nx,y\r\n--b--\r\n',
    );
  });

  it.each([
    ['application/xml', { a: 1 }, undefined, 'cannot be sent as application/xml'],
    ['text/csv', [{ a: 1 }], undefined, 'cannot be sent as text/csv'],
    [FORM, [1], undefined, 'is a list'],
    [MULTIPART, 'a=1', undefined, 'names no boundary'],
    [MULTIPART, { file: { filename: 'a', data: 'x' } }, undefined, 'The part "file" is a map'],
    [MULTIPART, { file: { filename: 'a', content: PNG.toString('base64') } }, undefined, 'could be text, or bytes'],
    [MULTIPART, { file: { content: 'x', contentType: 'a\r\nb: c' } }, undefined, 'The part "file"'],
    [`${MULTIPART}; boundary=b`, { a: '--b' }, undefined, 'holds the boundary'],
    ['application/octet-stream', PNG.toString('base64'), undefined, 'could be text, or bytes'],
    ['text/plain; charset=iso-8859-1', '日本', undefined, 'iso-8859-1 cannot carry'],
    [undefined, 'not base64!', 'base64', 'is not base64'],
    [undefined, { a: 1 }, 'base64', 'not base64 text'],
  ])('of type %s with %j is refused', (type, body, encoding, message) => {
    expect(() => encodeBody(body, type, encoding)).toThrow(message);
  });
});

describe('a reply body', () => {
  const japanese = '<?xml version="1.0" encoding="Shift_JIS"?><a>日本語</a>';

  it.each([
    ['text/csv', latin1('n\r\nJosé\r\n'), { body: 'n\r\nJosé\r\n', charset: 'windows-1252' }],
    ['text/csv', iconv.encode('n\nJosé', 'utf16le', { addBOM: true }), { body: 'n\nJosé' }],
    ['text/csv; charset=utf-8', latin1('Jos\xe9'), { body: 'Sm9z6Q==', encoding: 'base64' }],
    ['text/plain; charset=ISO-8859-1', latin1('\x93\xe9\x94'), { body: '“é”' }],
    ['text/html;charset=gbk', Buffer.from('bbc6bdf0', 'hex'), { body: '黄金' }],
    ['application/xml', iconv.encode(japanese, 'sjis'), { body: japanese, charset: expect.any(String) }],
    ['application/json;charset=ISO-8859-15', latin1('{"p":"5 \xa4"}'), { body: { p: '5 €' } }],
    ['application/json; charset=utf8mb4', Buffer.from('\uFEFF{"m":"Küçük"}'), { body: { m: 'Küçük' } }],
    ['application/json', latin1('"\xe9"'), { body: 'Iuki', encoding: 'base64' }],
    ['application/json', Buffer.from('{"a":'), { body: '{"a":' }],
    ['image/png; charset=ISO-8859-1', PNG, { body: PNG.toString('base64'), encoding: 'base64' }],
    ['application/x-data; charset=binary', PNG, { body: PNG.toString('base64'), encoding: 'base64' }],
    [FORM, Buffer.from('a=%C3%A9&n=1&n=2'), { body: 'a=%C3%A9&n=1&n=2', fields: { a: 'é', n: ['1', '2'] } }],
    [FORM, Buffer.from('a=%E9'), { body: 'a=%E9' }],
  ])('of type %s is read as that means it (%#)', async (type, bytes, expected) => {
    expect(await decodeBody(bytes, type)).toEqual(expected);
  });

  it('keeps every digit, and refuses endless nesting', async () => {
    const text = '{"id":7615917337495251231}';
    expect(writeJson((await decodeBody(Buffer.from(text), 'application/vnd.api+json')).body)).toBe(text);
    await expect(
      decodeBody(Buffer.from('['.repeat(20_000) + ']'.repeat(20_000)), 'application/json'),
    ).rejects.toMatchObject({
      code: 'too-deep',
      effect: 'unknown',
    });
  });

  it('that is multipart has the fields that were sent', async () => {
    const file = { filename: 'a.png', contentType: 'image/png', content: PNG.toString('base64'), encoding: 'base64' };
    const { bytes, contentType } = encodeBody({ title: 'é', file }, MULTIPART);
    expect((await decodeBody(bytes, contentType)).fields).toEqual({ title: 'é', file });
  });
});

it('any file that is downloaded can be uploaded as it was', async () => {
  let file;
  const server = await startHttpServer(({ method }) => (method === 'GET' ? file : {}));
  onTestFinished(server.close);
  const { run } = await openProject({ config: { allow: { hosts: [server.host] } } });
  const contents = fc.oneof(fc.uint8Array(), fc.constant(Buffer.from('\uFEFF{ "a": 1.0 }\r\n')));
  const types = fc.constantFrom('image/png', 'application/json', 'text/csv; charset=utf-16');
  const property = fc.asyncProperty(contents, types, async (bytes, type) => {
    file = { body: bytes, headers: { 'content-type': type } };
    const { body, encoding } = await run(http, { url: server.url, replyEncoding: 'base64' });
    await run(http, { method: 'PUT', url: server.url, headers: file.headers, body, encoding });
    expect(server.requests.at(-1)).toMatchObject({ bytes: Buffer.from(bytes), headers: file.headers });
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
