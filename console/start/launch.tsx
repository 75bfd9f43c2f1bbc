// The last step of starting anything: its estimate, and the button.
import { useMutation } from '@tanstack/preact-query';
import { Play } from 'lucide-preact';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso';
import { useMemo } from 'preact/hooks';
import { writeJson } from '../../src/plan/json-text.js';
import { usd } from '../../src/text/format.js';
import { API, type Got, request } from '../api.js';
import { Diagnostics, Notice, Problem } from '../parts/states.js';
import { runPath } from '../paths.js';
import { Price, Steps } from '../plan/index.js';
import { useViewer } from '../session.js';

interface LaunchProps {
  preview: Got<'preview'>;
  /** What the run's id begins with. */
  name: string;
  run: object;
  /** The form has changed since this estimate was made. */
  isStale: boolean;
}

function newId(name: string): string {
  const [random] = crypto.getRandomValues(new Uint32Array(1));
  return `${name}-${random!.toString(16).padStart(8, '0')}`;
}

export function Launch({ preview: { outline, diagnostics }, name, run, isStale }: LaunchProps): VNode {
  const { route } = useLocation();
  const viewer = useViewer();
  // The same id for the same request, so that a second click after a lost reply starts no second run.
  const id = useMemo(() => newId(name), [name, writeJson(run)]);
  const start = useMutation({
    mutationFn: () => request<{ id: string }>(`${API}/runs`, { ...run, id }),
    onSuccess: (started) => route(runPath(started.id)),
  });
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  const warnings = diagnostics.filter(({ severity }) => severity !== 'error');
  const mayStart = viewer.may('operator');
  return (
    <>
      <Price outline={outline} />
      {errors.length > 0 && (
        <Notice tone="failed" title="It cannot start like this">
          <Diagnostics found={errors} />
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice tone="waiting" title="Worth knowing">
          <Diagnostics found={warnings} />
        </Notice>
      )}
      {start.error && <Problem error={start.error} />}
      <div class="card toolbar apart">
        <span>
          {mayStart
            ? `The run stops and asks before it spends more than ${usd(outline.budgetUsd)}.`
            : `It takes an operator to start a run, and your role is ${viewer.role}.`}
        </span>
        <button
          class="button primary"
          disabled={!mayStart || isStale || errors.length > 0 || start.isPending}
          onClick={() => start.mutate()}
        >
          <Play />
          Start the run
        </button>
      </div>
      <Steps outline={outline} />
    </>
  );
}
