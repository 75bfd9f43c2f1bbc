import { expect, test } from 'vitest';
import { llm } from '../../activities/tasks/llm.js';
import type { Script } from '../support/model-server.js';
import { scriptedContext } from '../support/planning.js';

async function run(inputs: object, script: Script) {
  const { catalog, models, requests } = scriptedContext(script);
  const redact = (value) => JSON.parse(JSON.stringify(value).replaceAll('dummy-secret', '[redacted]'));
  const result = await llm({ task: {}, inputs, models, services: { redact, catalog: () => catalog } } as any);
  return { ...result, requests };
}

test('gives the text, and sends no secret', async () => {
  const result = await run({ prompt: 'Explain dummy-secret' }, ['It is a key.']);
  expect(result).toMatchObject({ output: { text: 'It is a key.' }, requests: [{ text: '\nExplain [redacted]' }] });
});

test('checks the bounds that were left out of the schema it sent', async () => {
  const schema = { type: 'object', properties: { stars: { type: 'integer', maximum: 5 } }, required: ['stars'] };
  const rate = (stars: number) => run({ prompt: 'Rate it', schema }, [{ json: { stars } }]);
  const result = await rate(4);
  expect(result).toMatchObject({ output: { stars: 4 } });
  expect(result.requests[0].schema.properties.stars).not.toHaveProperty('maximum');
  await expect(rate(9)).rejects.toMatchObject({ code: 'bad-reply', retryable: true });
});

test('text that is cut off fails the task, unless the task set the limit itself', async () => {
  const script = [{ text: 'It was a dark and', truncated: true }];
  await expect(run({ prompt: 'Write' }, script)).rejects.toMatchObject({ code: 'output-limit', retryable: false });
  expect(await run({ prompt: 'Write', maxTokens: 5 }, script)).toMatchObject({ output: { truncated: true } });
});
