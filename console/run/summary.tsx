// How a run stands, above every tab.
import type { VNode } from 'preact';
import { totalOf } from '../../src/plan/statuses.js';
import { plural, seconds, thousands, usd } from '../../src/text/format.js';
import type { Got } from '../api.js';
import { visible } from '../parts/text.js';
import { countsText, Progress, Time, useNow } from '../parts/labels.js';
import { Stat } from '../parts/layout.js';
import { Diagnostics, Hint, Notice } from '../parts/states.js';
import { questionPath, useAddress, withParams } from '../paths.js';
import { headline } from '../question/rights.js';

interface Props {
  run: Got<'overview'>;
}

function Spend({ run: { spentUsd, budgetUsd, estimated } }: Props): VNode {
  const share = (amount: number): string => `${budgetUsd > 0 ? Math.min(100, (100 * amount) / budgetUsd) : 0}%`;
  return (
    <Stat label="Spent" value={usd(spentUsd)}>
      <div class="meter" aria-hidden="true">
        {spentUsd > 0 && <i class="running" style={{ width: share(spentUsd) }} />}
        {estimated && <b style={{ left: share(estimated.costUsd) }} />}
      </div>
      <small>
        {estimated && `Estimate ${usd(estimated.costUsd)} · `}Budget {usd(budgetUsd)}
      </small>
    </Stat>
  );
}

function Elapsed({ run: { startedAt, endedAt, estimated } }: Props): VNode {
  const now = useNow(1000);
  const elapsed = Math.max(0, (endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt)) / 1000;
  return (
    <Stat label={endedAt ? 'Took' : 'Open for'} value={seconds(endedAt ? elapsed : Math.round(elapsed))}>
      {estimated && <small>Estimate {seconds(estimated.seconds)}</small>}
    </Stat>
  );
}

export function Figures({ run }: Props): VNode {
  const counts = run.progress ?? run.counts;
  return (
    <div class="stats">
      <Stat label="Done" value={`${thousands(counts.succeeded + counts.skipped)} of ${thousands(totalOf(counts))}`}>
        <Progress counts={counts} />
        <small>{countsText(counts) || 'No tasks yet'}</small>
      </Stat>
      <Spend run={run} />
      <Elapsed run={run} />
    </div>
  );
}

export function Attention({ run: { id, error, diagnostics, waiting, waitingTotal, activity } }: Props): VNode {
  const { linkTo } = useAddress();
  const [first] = waiting;
  const questions = waitingTotal ?? waiting.filter(({ reason }) => reason !== 'retry-at').length;
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  const saysMore = errors.some(({ message }) => message !== error?.message);
  const button = (href: string, text: string, look = ''): VNode => (
    <a class={`button ${look}`} href={href}>
      {text}
    </a>
  );
  return (
    <>
      {error && (
        <Notice
          tone="failed"
          title={visible(error.message)}
          action={error.taskId && error.taskId !== 'plan' && button(linkTo({ task: error.taskId }), 'See the task')}
        >
          {saysMore ? <Diagnostics found={errors} /> : error.hint && <Hint text={error.hint} />}
        </Notice>
      )}
      {first && questions === 1 && (
        <Notice
          tone="waiting"
          title={visible(headline(first))}
          action={button(questionPath(id, first.taskId), 'Open the question', 'primary')}
        />
      )}
      {questions > 1 && (
        <Notice
          tone="waiting"
          title={`${plural(questions, 'question')} wait for an answer`}
          action={button(withParams('/', { run: id }), 'Open the questions', 'primary')}
        />
      )}
      {first?.reason === 'retry-at' && first.until && (
        <Notice tone="running" title={`${first.taskId} will be tried again`}>
          Next attempt <Time at={first.until} />. {first.message}
        </Notice>
      )}
      {activity && <Notice tone="running" title={activity} />}
    </>
  );
}
