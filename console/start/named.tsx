// A form that is made from a named plan's inputs.
import { useMutation } from '@tanstack/preact-query';
import { Calculator, Upload } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { asText, own } from '../../src/plan/json.js';
import type { Plan } from '../../src/plan/schema.js';
import { type Asked, read } from '../api.js';
import { useRead } from '../live.js';
import { bind, DOLLARS, Field, useSettled } from '../parts/forms.js';
import { Card } from '../parts/layout.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { Launch } from './launch.js';

type Inputs = NonNullable<Plan['inputs']>;

function kindOf({ type, default: value }: Inputs[string]): string {
  if (type ?? (value === undefined || value === null)) return type ?? 'any';
  return Array.isArray(value) ? 'array' : typeof value;
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener('load', () => resolve((reader.result as string).replace(/^data:(.*,)?/, '')));
    reader.addEventListener('error', () => reject(reader.error));
    reader.readAsDataURL(file);
  });
}

function FromFile({ name, type, onRead }: { name: string; type: string; onRead(text: string): void }): VNode {
  const upload = useMutation({
    mutationFn: async (file: File) => read('inputFile', { name: file.name, base64: await base64Of(file), type }),
    onSuccess: ({ text }) => onRead(text),
  });
  return (
    <>
      <label class="button small upload">
        <Upload />
        Read {name} from a file
        <input type="file" onChange={({ currentTarget: { files } }) => files?.[0] && upload.mutate(files[0])} />
      </label>
      {upload.error && <Problem error={upload.error} />}
      {upload.data?.notes.map((note) => (
        <small key={note}>{note}</small>
      ))}
    </>
  );
}

function InputField({
  name,
  input,
  text,
  onChange,
}: {
  name: string;
  input: Inputs[string];
  text: string;
  onChange(text: string): void;
}): VNode {
  const kind = kindOf(input);
  const isData = kind === 'array' || kind === 'object';
  const props = { required: input.default === undefined, ...bind(text, onChange) };
  function control(): VNode {
    if (kind === 'number') return <input inputMode="decimal" {...props} />;
    if (kind !== 'boolean') return <textarea class={isData ? 'code' : undefined} rows={isData ? 4 : 1} {...props} />;
    return (
      <select {...props}>
        {props.required && <option value="" />}
        <option value="true">Yes</option>
        <option value="false">No</option>
      </select>
    );
  }
  const help = [
    props.required && 'Required.',
    input.description,
    isData && (kind === 'array' ? 'A JSON list, or a CSV file.' : 'A JSON object.'),
  ];
  return (
    <div class="stack tight">
      <Field label={name} help={help.filter(Boolean).join(' ')}>
        {control()}
      </Field>
      {isData && <FromFile name={name} type={kind} onRead={onChange} />}
    </div>
  );
}

function Estimate({ name, run, isStale }: { name: string; run: Asked<'preview'>; isStale: boolean }): VNode {
  const query = useRead('preview', run, { keep: true });
  return (
    <Loaded query={query} what="Estimating">
      {(preview) => <Launch preview={preview} name={name} run={run} isStale={isStale || query.isPlaceholderData} />}
    </Loaded>
  );
}

export function NamedPlan({ name, inputs = {} }: { name: string; inputs?: Inputs }): VNode {
  // Only what was typed is sent, as text, which takes its type by the rules of `--input`.
  const [form, setForm] = useState({ typed: {} as Record<string, string>, budget: '' });
  const settled = useSettled(form);
  const missing = Object.keys(inputs).filter((key) => inputs[key]!.default === undefined && !own(settled.typed, key));
  const run = {
    plan: name,
    inputs: settled.typed,
    budgetUsd: settled.budget === '' ? undefined : Number(settled.budget),
  };
  return (
    <div class="split reversed">
      <Card title="Inputs">
        {Object.entries(inputs).map(([key, input]) => (
          <InputField
            key={key}
            name={key}
            input={input}
            text={own(form.typed, key) ?? asText(input.default ?? undefined)}
            onChange={(text) => setForm((now) => ({ ...now, typed: { ...now.typed, [key]: text } }))}
          />
        ))}
        <Field label="Budget in dollars" help="Leave it empty for the plan’s own.">
          <input {...DOLLARS} {...bind(form.budget, (budget) => setForm({ ...form, budget }))} />
        </Field>
      </Card>
      <div class="stack">
        {missing.length > 0 ? (
          <div class="card">
            <Empty icon={Calculator} title="The estimate comes first">
              Fill in {missing.join(', ')} to see what the run would do and cost.
            </Empty>
          </div>
        ) : (
          <Estimate name={name} run={run} isStale={settled !== form} />
        )}
      </div>
    </div>
  );
}
