import { Graph, layout } from '@dagrejs/dagre';
import { fit } from '../style.js';
import { type Arrow, type Box, markedTitle, type Picture } from './fold.js';
import { type Markup, markup, trusted } from './markup.js';
import { DARK, LIGHT } from './palette.js';
import { graphStyle } from './style.js';

interface Point {
  x: number;
  y: number;
}

type Rectangle = Point & { width: number; height: number };

/** What is read from dagre, whose own types do not resolve under Node's module rules. */
interface Layout {
  graph(): Partial<Rectangle>;
  node(box: string): Rectangle;
  edges(): { v: string; w: string }[];
  /** `x` and `y` place its label. */
  edge(from: string, to: string): Partial<Point> & { points: Point[] };
}

const BOX_HEIGHT = 50;
const PADDING = 12;
const MARGIN = 16;
const LONGEST_TITLE = 34;
const LONGEST_SUBTITLE = 44;
/** The text is monospaced, so that its width is known without a browser. */
const EM = { title: 7.9, subtitle: 6.7 };

function boxLines(box: Box): { title: string; subtitle: string; tag: string } {
  const tag = [box.gate && 'gate', box.writes && 'writes'].filter(Boolean).join(' ');
  return { title: fit(markedTitle(box), LONGEST_TITLE), subtitle: fit(box.subtitle, LONGEST_SUBTITLE), tag };
}

function boxWidth(box: Box): number {
  // East Asian characters and emoji take two columns.
  const columns = (text: string): number => text.replace(/[\u2e80-\ud7a3\uf900-\uff60]/g, '..').length;
  const { title, subtitle, tag } = boxLines(box);
  const widest = Math.max(columns(title) * EM.title, columns(tag ? `${subtitle} ${tag}` : subtitle) * EM.subtitle);
  return Math.ceil(Math.max(64, widest)) + 2 * PADDING;
}

function arrange({ boxes, arrows }: Picture, rankdir: 'LR' | 'TB'): Layout {
  const graph = new Graph();
  graph.setGraph({
    rankdir,
    nodesep: 22,
    edgesep: 14,
    ranksep: rankdir === 'LR' ? 44 : 36,
    marginx: MARGIN,
    marginy: MARGIN,
  });
  boxes.forEach((box, at) => graph.setNode(`${at}`, { width: boxWidth(box), height: BOX_HEIGHT }));
  for (const { from, to, label, critical } of arrows) {
    graph.setEdge(`${from}`, `${to}`, {
      weight: critical ? 4 : 1,
      ...(label && { width: 30, height: 12, labelpos: 'c' }),
    });
  }
  if (boxes.length > 0) layout(graph);
  return graph;
}

/** The layout's own size leaves out the arrows that swing wide. */
function layoutBounds(graph: Layout): Rectangle {
  const { width = 0, height = 0 } = graph.graph();
  const points = graph.edges().flatMap(({ v, w }) => graph.edge(v, w).points);
  const extent = (axis: keyof Point, size: number): [number, number] => [
    points.reduce((least, point) => Math.min(least, point[axis] - MARGIN), 0),
    points.reduce((most, point) => Math.max(most, point[axis] + MARGIN), size),
  ];
  const [[left, right], [top, bottom]] = [extent('x', width), extent('y', height)];
  return { x: left, y: top, width: right - left, height: bottom - top };
}

/** Through every point, leaving and arriving along the direction of flow. */
function curveThrough(points: Point[], across: boolean): Markup[] {
  return points.map((point, at) => {
    const previous = points[at - 1];
    if (!previous) return markup`M${point.x} ${point.y}`;
    const [midX, midY] = [(previous.x + point.x) / 2, (previous.y + point.y) / 2];
    return across
      ? markup`C${midX} ${previous.y} ${midX} ${point.y} ${point.x} ${point.y}`
      : markup`C${previous.x} ${midY} ${point.x} ${midY} ${point.x} ${point.y}`;
  });
}

function drawArrow({ from, to, critical, label }: Arrow, graph: Layout, across: boolean): Markup {
  const [start, end] = [from, to].map((box) => graph.node(`${box}`)) as [Rectangle, Rectangle];
  const { points, x = 0, y = 0 } = graph.edge(`${from}`, `${to}`);
  const forward = Math.sign(across ? end.x - start.x : end.y - start.y);
  const side = (box: Rectangle, sign: number, gap: number): Point =>
    across
      ? { x: box.x + sign * (box.width / 2 + gap), y: box.y }
      : { x: box.x, y: box.y + sign * (box.height / 2 + gap) };
  const middle = points.length === 3 && !label ? [] : points.slice(1, -1);
  const path = curveThrough([side(start, forward, 0), ...middle, side(end, -forward, 9)], across);
  const kind = critical ? 'critical' : 'plain';
  const text = label && markup`<text x="${x}" y="${y + 4}" text-anchor="middle">${label}</text>`;
  return markup`<g class="arrow ${kind}" data-from="${from}" data-to="${to}"><path d="${path}" marker-end="url(#${kind})"/>${text}</g>\n`;
}

function drawBox(box: Box, at: number, { x, y, width, height }: Rectangle): Markup {
  const { title, subtitle, tag } = boxLines(box);
  const radius = box.gate && box.members.length === 1 ? 16 : 6;
  const rectangle = (kind: string, shift: number, grow = 0): Markup =>
    markup`<rect class="${kind}" x="${shift - grow}" y="${shift - grow}" width="${width + 2 * grow}" height="${height + 2 * grow}" rx="${radius + grow}"/>`;
  const stacked =
    box.members.length > 1 || box.members[0]?.task.forEach !== undefined || box.members[0]!.children.length > 0;
  return markup`<g class="box ${box.status}" data-box="${at}" transform="translate(${x - width / 2} ${y - height / 2})"><title>${box.title}</title>${[
    stacked && [rectangle('shape', 7), rectangle('shape', 3.5)],
    rectangle('shape', 0),
    box.critical && rectangle('halo', 0, box.status ? 2.5 : 0),
    markup`<text class="title" x="${PADDING}" y="21">${title}</text><text x="${PADDING}" y="38">${subtitle}</text>`,
    tag !== '' && markup`<text class="tag" x="${width - PADDING}" y="38" text-anchor="end">${tag}</text>`,
  ]}</g>\n`;
}

/** Left to right, unless that would be too wide for a page and top to bottom is narrower. */
export function drawGraph(picture: Picture, title: string, style?: string): Markup {
  const wide = arrange(picture, 'LR');
  const tall = layoutBounds(wide).width > 1500 ? arrange(picture, 'TB') : wide;
  const graph = layoutBounds(tall).width < layoutBounds(wide).width ? tall : wide;
  const { x, y, width, height } = layoutBounds(graph);
  const heads = ['plain', 'critical'].map(
    (kind) =>
      markup`<marker id="${kind}" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path class="head ${kind}" d="M0 0L8 4L0 8z"/></marker>`,
  );
  const arrows = picture.arrows.toSorted((a, b) => Number(a.critical) - Number(b.critical));
  return markup`<svg xmlns="http://www.w3.org/2000/svg" class="graph" aria-label="${title}" width="${width}" height="${height}" viewBox="${x} ${y} ${width} ${height}">
${style !== undefined && markup`<title>${title}</title><style>${trusted(style)}</style>`}<defs>${heads}</defs><rect class="ground" x="${x}" y="${y}" width="100%" height="100%"/>
${arrows.map((arrow) => drawArrow(arrow, graph, graph === wide))}${picture.boxes.map((box, at) => drawBox(box, at, graph.node(`${at}`)))}</svg>`;
}

export function renderSvg(picture: Picture, title: string): string {
  return drawGraph(picture, title, `${graphStyle(LIGHT)}\n@media (prefers-color-scheme:dark){${graphStyle(DARK)}}`)
    .source;
}
