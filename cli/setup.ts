import { Argument, type Command } from 'commander';
import { writeAtomically } from '../src/adapters/files.js';
import { command, type CommonOptions } from './command.js';
import { jsonText, print } from './output.js';
import type { SchemaKind } from '../operations/json-schemas.js';

export function registerSetup(program: Command): void {
  command(program, 'init [folder]', 'Write a starter plan, domain and configuration', 'init').action(
    async (folder: string | undefined, options: CommonOptions) =>
      (await import('./init.js')).init(folder ?? '.', options),
  );

  command(program, 'schema', 'Print a JSON Schema, for editors', 'schema', 'schema domain --out domain.schema.json')
    .addArgument(new Argument('[kind]', 'the kind of file').choices(['plan', 'domain', 'config']).default('plan'))
    .option('--out <file>', 'write to a file')
    .action(async (kind: SchemaKind, options: CommonOptions & { out?: string }) => {
      const schema = (await import('../operations/json-schemas.js')).jsonSchemaOf(kind);
      if (options.out === undefined) return print({ json: true }, schema, () => '');
      await writeAtomically(options.out, `${jsonText(schema)}\n`);
      print(options, { out: options.out }, () => `Wrote ${options.out}.`);
    });

  command(program, 'doctor', 'Say what is missing and how to get it', 'doctor')
    .option('--call', 'send each model one short request, which is billed')
    .action(async (options: CommonOptions & { call?: boolean }) => (await import('./doctor.js')).doctor(options));
}
