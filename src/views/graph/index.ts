import { fit } from '../style.js';
import { renderDot } from './dot.js';
import { fold, type Picture } from './fold.js';
import { renderMermaid } from './mermaid.js';
import { renderPage } from './page/index.js';
import { renderSvg } from './svg.js';
import { gather, type GraphView } from './view.js';

export type { GraphView } from './view.js';

export const GRAPH_FORMATS = ['mermaid', 'dot', 'svg', 'html'] as const;
export type GraphFormat = (typeof GRAPH_FORMATS)[number];

/** Past this many tasks, like ones are folded together. Mermaid refuses 500 edges; DOT is for tools, and keeps all. */
export const MOST_BOXES: Record<GraphFormat, number> = { mermaid: 160, dot: Infinity, svg: 80, html: 80 };

export function renderGraph(view: GraphView, format: GraphFormat): string {
  const { plan, estimated } = view;
  const title = fit(plan.goal ?? 'Plan', 200);
  const tasks = gather(view);
  const picture: Picture = fold(plan, tasks, estimated?.criticalPath ?? [], MOST_BOXES[format]);
  switch (format) {
    case 'mermaid':
      return renderMermaid(picture);
    case 'dot':
      return renderDot(picture, title);
    case 'svg':
      return renderSvg(picture, title);
    case 'html':
      return renderPage(view, picture, title);
  }
}
