// One page that needs nothing else: no font, script or style is fetched, and its own policy forbids it.
import { createHash } from 'node:crypto';
import { DEFAULTS } from '../../../plan/defaults.js';
import { WAITS } from '../../waiting.js';
import { fit } from '../../style.js';
import { plural, seconds, thousands, usd } from '../../../text/format.js';
import { costChart, timeline } from '../charts.js';
import { type Picture, tally } from '../fold.js';
import { type Content, type Markup, markup, trusted } from '../markup.js';
import { drawGraph } from '../svg.js';
import type { GraphView } from '../view.js';
import { pageData } from './details.js';
import { SCRIPT } from './script.js';
import { STYLE } from './style.js';
import { versions } from './versions.js';

function figures({ plan, estimated, status }: GraphView, { boxes }: Picture): Markup[] {
  const tasks = boxes.flatMap((box) => box.members);
  const estimate = plan.estimate ?? estimated?.estimate;
  const count = (test: (shown: (typeof tasks)[number]) => unknown): number => tasks.filter(test).length;
  const budget = `budget ${usd(status?.budgetUsd ?? plan.constraints?.budgetUsd ?? DEFAULTS.budgetUsd)}`;
  const shape = `${plural(
    count((one) => one.writes),
    'write',
  )}, ${plural(
    count((one) => one.gate),
    'gate',
  )}`;
  const figure = (label: string, value: string, note: string): Markup =>
    markup`<div><dt>${label}</dt><dd><b>${value}</b> ${note}</dd></div>`;
  const all = [figure('Tasks', thousands(tasks.length), status ? tally(tasks) : shape)];
  if (status) {
    const expected = (text: string | undefined): string[] => (text === undefined ? [] : [`estimated ${text}`]);
    all.push(
      figure(
        'Spent',
        usd(status.spentUsd),
        [...expected(estimate && usd(estimate.costUsd.expected)), budget].join(', '),
      ),
    );
    all.push(
      figure('Time', seconds(status.seconds ?? 0), expected(estimate && seconds(estimate.seconds.expected)).join()),
    );
  } else if (estimate) {
    all.push(
      figure('Expected cost', usd(estimate.costUsd.expected), `at most ${usd(estimate.costUsd.max)}, ${budget}`),
    );
    all.push(
      figure('Expected time', seconds(estimate.seconds.expected), `90th percentile ${seconds(estimate.seconds.p90)}`),
    );
  }
  return all;
}

function header(view: GraphView, picture: Picture, title: string): Markup {
  const { plan, status } = view;
  const { version, strategy, planId } = plan.metadata ?? {};
  const facts = [status ? `Run ${status.id}` : 'Plan', version && `version ${version}`, strategy, planId?.slice(0, 12)];
  const alerts = [
    status?.error && markup`<p class="alert failed">${fit(status.error.message, 600)}</p>`,
    status?.waiting
      .slice(0, 5)
      .map(
        ({ taskId, reason, message }) =>
          markup`<p class="alert waiting"><b>${taskId}</b> ${WAITS[reason]}${message ? `: ${fit(message, 300)}` : '.'}</p>`,
      ),
  ];
  return markup`<header>
<p class="muted">${facts.filter(Boolean).join(' · ')} ${status && markup`<span class="pill ${status.state}">${status.state}</span>`}<button id="theme" type="button">Light / dark</button></p>
<h1>${title}</h1>
<dl class="figures">${figures(view, picture)}</dl>${alerts}
</header>`;
}

function section(id: string, title: string, content: Content): Content {
  return content !== undefined && markup`<section id="${id}"><h2>${title}</h2>${content}</section>\n`;
}

export function renderPage(view: GraphView, picture: Picture, title: string): string {
  const folded = picture.boxes.some((box) => box.members.length > 1);
  const graph = markup`<p class="legend"><span><i class="key critical"></i>critical path</span>${
    folded && markup`<span>Like tasks are folded into stacks. Select one to list them.</span>`
  }<button id="zoom" type="button">Fit / full size</button></p><div id="canvas">${drawGraph(picture, title)}</div>`;
  // Nothing in the data can close its element once every "<" is an escape.
  const data = JSON.stringify(pageData(view, picture)).replaceAll('<', String.raw`\u003c`);
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'`;
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${trusted(policy)}">
<title>${title}</title>
<style>${trusted(STYLE)}</style>
</head>
<body>
${header(view, picture, title)}
${section('graph', 'Graph', graph)}<main>
${[section('timeline', 'Timeline', timeline(picture)), section('cost', 'Cost by task', costChart(picture)), section('versions', 'Versions', versions(view))]}</main>
<aside><input id="find" type="search" placeholder="Find a task, or a status" aria-label="Find a task"><div id="details" aria-live="polite"><p class="muted">Select a task to see its details.</p></div></aside>
<script id="data" type="application/json">${trusted(data)}</script>
<script>${trusted(SCRIPT)}</script>
</body>
</html>`.source;
}
