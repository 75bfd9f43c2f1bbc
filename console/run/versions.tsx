import type { VNode } from 'preact';
import { type Got, read } from '../api.js';
import { useRead } from '../live.js';
import { Choices } from '../parts/forms.js';
import { Loaded } from '../parts/states.js';
import { useAddress, wholeNumber } from '../paths.js';
import { PlanReview } from '../plan/index.js';
import { Download } from './download.js';

export function Versions({ run: { id, plans, version: current } }: { run: Got<'overview'> }): VNode {
  const { params, filter } = useAddress();
  const version = wholeNumber(params['version']) || current || undefined;
  const options = plans.map((plan): [string, string] => [`${plan.version}`, `Version ${plan.version}`]);
  return (
    <Loaded query={useRead('review', { run: id, version }, { keep: true })}>
      {(review) =>
        review ? (
          <>
            <div class="toolbar apart">
              <Choices
                label="Version"
                options={options}
                value={`${version}`}
                onChoose={(chosen) => filter({ version: chosen })}
              />
              <Download file={`${id}-v${version}.plan.json`} get={() => read('planFile', { run: id, version })}>
                Plan file
              </Download>
            </div>
            <PlanReview review={review} />
          </>
        ) : (
          <p class="card muted">
            {plans.length > 0 ? `The run has no version ${version}.` : 'No plan has been published.'}
          </p>
        )
      }
    </Loaded>
  );
}
