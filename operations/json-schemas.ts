import { z } from 'zod';
import { configSchema } from '../src/adapters/config/index.js';
import { isObject, type Json, type JsonObject } from '../src/plan/json.js';
import { planSchema, stepSchema } from '../src/plan/schema.js';
import { DEFINITIONS } from '../src/plan/task-types/index.js';
import { domainSchema } from '../src/sources/domain/schema.js';

const SCHEMAS = { plan: planSchema, domain: domainSchema, config: configSchema };
const EXPRESSION = { type: 'string', pattern: String.raw`\$\{\{` };

export type SchemaKind = keyof typeof SCHEMAS;

/** Draft 7, the newest that editors' YAML support understands in full. */
export function jsonSchemaOf(kind: SchemaKind): JsonObject {
  const schema = convert(SCHEMAS[kind]);
  const title = `Planwright ${kind === 'config' ? 'configuration' : kind} file`;
  if (kind === 'config') return { title, ...schema };
  const definitions = {
    ...(isObject(schema['definitions']) ? schema['definitions'] : {}),
    inputsByType: inputsByType(),
  };
  return { title, ...schema, definitions };
}

function convert(schema: z.ZodType): JsonObject {
  return z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      const isStep =
        jsonSchema.properties && Object.keys(stepSchema.shape).every((key) => key in (jsonSchema.properties ?? {}));
      if (isStep) jsonSchema.allOf = [{ $ref: '#/definitions/inputsByType' }];
      // Editors compile patterns without the flag that `\p{L}` needs.
      if (jsonSchema.pattern?.includes(String.raw`\p{`)) delete jsonSchema.pattern;
    },
  }) as JsonObject;
}

/** What makes an editor offer `url` under an `http` task and `prompt` under an `llm` one. */
function inputsByType(): Json {
  const cases = DEFINITIONS.map(({ name: type, inputs: schema }) => {
    const { $schema: _, ...inputs } = convert(schema);
    return {
      if: { properties: { type: { const: type } }, required: ['type'] },
      then: { properties: { inputs: orExpressions(inputs) } },
    };
  });
  return { allOf: cases };
}

/** Any value within `inputs` may be an expression, and a condition may be a bare one. */
function orExpressions(schema: JsonObject): JsonObject {
  const widen = (inner: Json, name?: string): Json => {
    if (!isObject(inner) || Object.keys(inner).length === 0 || (inner['type'] === 'string' && !inner['enum']))
      return inner;
    const described: JsonObject = inner['description'] === undefined ? {} : { description: inner['description'] };
    return { ...described, anyOf: [orExpressions(inner), name === 'if' ? { type: 'string' } : EXPRESSION] };
  };
  const { properties, items, anyOf } = schema;
  return {
    ...schema,
    ...(isObject(properties) && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, inner]) => [name, widen(inner, name)])),
    }),
    ...(isObject(items) && { items: widen(items) }),
    ...(Array.isArray(anyOf) && { anyOf: anyOf.map((inner) => (isObject(inner) ? orExpressions(inner) : inner)) }),
  };
}
