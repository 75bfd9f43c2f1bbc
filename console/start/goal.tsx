// From a goal to a plan, which is read before it is started.
import { useMutation } from '@tanstack/preact-query';
import { Calculator } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { JsonObject } from '../../src/plan/json.js';
import type { Plan } from '../../src/plan/schema.js';
import { API, type Got, read, request } from '../api.js';
import { bind, DOLLARS, Field, Form } from '../parts/forms.js';
import { Card } from '../parts/layout.js';
import { Empty, Loading, Notice, Problem } from '../parts/states.js';
import { useViewer } from '../session.js';
import { Launch } from './launch.js';

interface Wish {
  goal: string;
  domain?: string;
  budgetUsd?: number;
}

async function planFor(wish: Wish): Promise<{ preview: Got<'preview'>; run: object; reviewers?: string[] }> {
  const plan = await request<Plan>(`${API}/plan`, wish);
  const preview = await read('preview', { plan: plan as JsonObject });
  // A plan that is handed in gets no review, so where there are reviewers the run makes its own for them to read.
  const reviewers = wish.domain === undefined ? plan.constraints?.reviewers : undefined;
  return { preview, reviewers, run: reviewers ? wish : { plan } };
}

export function Goal({ hasModel, domains }: Got<'planners'>): VNode {
  const viewer = useViewer();
  const [goal, setGoal] = useState('');
  const [domain, setDomain] = useState(hasModel ? '' : (domains[0] ?? ''));
  const [budget, setBudget] = useState('');
  const planning = useMutation({ mutationFn: planFor });
  const wish = { goal, domain: domain || undefined, budgetUsd: budget === '' ? undefined : Number(budget) };
  const { data, error, isPending, isIdle, variables } = planning;
  return (
    <div class="split reversed">
      <Card title="A goal">
        <Form onSubmit={() => planning.mutate(wish)}>
          <Field label="What should be done?">
            <textarea required rows={4} {...bind(goal, setGoal)} />
          </Field>
          <Field
            label="Plan it with"
            help={
              domain
                ? 'Planning from a domain is free.'
                : 'The model is paid for planning, whether or not you start the run.'
            }
          >
            <select {...bind(domain, setDomain)}>
              {hasModel && <option value="">A model</option>}
              {domains.map((name) => (
                <option key={name} value={name}>
                  The domain {name}
                </option>
              ))}
            </select>
          </Field>
          <Field label="Budget in dollars" help="Leave it empty for the project’s own.">
            <input {...DOLLARS} {...bind(budget, setBudget)} />
          </Field>
          <button class={data ? 'button' : 'button primary'} disabled={isPending || !viewer.may('operator')}>
            Plan and estimate
          </button>
          {!viewer.may('operator') && <small>It takes an operator, and your role is {viewer.role}.</small>}
        </Form>
      </Card>
      <div class="stack">
        {isIdle && (
          <div class="card">
            <Empty icon={Calculator} title="The estimate comes first">
              You will see every step and its price. Nothing runs until you start it.
            </Empty>
          </div>
        )}
        {isPending && <Loading what="Planning" />}
        {error && <Problem error={error} />}
        {data?.reviewers && (
          <Notice tone="running" title={`The run plans afresh, for ${data.reviewers.join(', ')} to review`} />
        )}
        {data && (
          <Launch
            preview={data.preview}
            name="goal"
            run={data.run}
            isStale={JSON.stringify(variables) !== JSON.stringify(wish)}
          />
        )}
      </div>
    </div>
  );
}
