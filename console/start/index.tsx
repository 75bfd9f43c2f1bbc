// Choosing what to start.
import { useQuery } from '@tanstack/preact-query';
import { ClipboardList, Sparkles } from 'lucide-preact';
import type { VNode } from 'preact';
import type { NamedPlan as Named } from '../../operations/triggers.js';
import { plural } from '../../src/text/format.js';
import { API, request } from '../api.js';
import { useRead } from '../live.js';
import { PageHead } from '../parts/layout.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { useAddress, useTitle } from '../paths.js';
import { Goal } from './goal.js';
import { NamedPlan } from './named.js';

const BACK = <a href="/start">Start</a>;

function Tile({
  href,
  title,
  children,
  Icon,
}: {
  href: string;
  title: string;
  children: string;
  Icon: typeof Sparkles;
}): VNode {
  return (
    <li class="card">
      <span class="emblem running">
        <Icon />
      </span>
      <a class="row-link" href={href}>
        {title}
      </a>
      <p class="muted">{children}</p>
    </li>
  );
}

function Choice({ plans, takesGoals }: { plans: Named[]; takesGoals: boolean }): VNode {
  return (
    <>
      <PageHead title="Start a run">You see the estimate before anything runs.</PageHead>
      <ul class="tiles">
        {plans.map(({ name, goal, inputs = {}, error }) => (
          <Tile key={name} href={`/start/${encodeURIComponent(name)}`} title={goal || name} Icon={ClipboardList}>
            {`${name} · ${error ? 'has a problem' : plural(Object.keys(inputs).length, 'input')}`}
          </Tile>
        ))}
        {takesGoals && (
          <Tile href="/start?from=goal" title="Describe a goal" Icon={Sparkles}>
            Have a plan made for it
          </Tile>
        )}
      </ul>
      {plans.length === 0 && (
        <div class="card">
          <Empty icon={ClipboardList} title="This project names no plans">
            Add <code>{'plans: { refund: ./refund.plan.yaml }'}</code> to <code>planwright.config.yaml</code>, and it
            gets a form here.
            {!takesGoals && ' With a model or a domain there, you can start from a goal too.'}
          </Empty>
        </div>
      )}
    </>
  );
}

function Chosen({ name, plan }: { name: string; plan?: Named }): VNode {
  return (
    <>
      <PageHead title={plan?.goal || name} above={BACK} />
      {plan && !plan.error ? (
        <NamedPlan key={name} name={name} inputs={plan.inputs} />
      ) : (
        <Notice tone="failed" title={plan?.error ?? `The project has no plan called ${name}.`} />
      )}
    </>
  );
}

export function StartPage({ name }: { name?: string }): VNode {
  useTitle('Start a run');
  const { params } = useAddress();
  const planners = useRead('planners', {});
  const named = useQuery({ queryKey: ['plans'], queryFn: () => request<{ plans: Named[] }>(`${API}/plans`) });
  if (params['from'] === 'goal') {
    return (
      <>
        <PageHead title="Start from a goal" above={BACK} />
        <Loaded query={planners}>{(found) => <Goal {...found} />}</Loaded>
      </>
    );
  }
  const { hasModel = false, domains = [] } = planners.data ?? {};
  return (
    <Loaded query={named}>
      {({ plans }) =>
        name ? (
          <Chosen name={name} plan={plans.find((plan) => plan.name === name)} />
        ) : (
          <Choice plans={plans} takesGoals={hasModel || domains.length > 0} />
        )
      }
    </Loaded>
  );
}
