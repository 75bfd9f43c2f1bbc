import { definitionOf } from '../../plan/task-types/index.js';
import { fit } from '../style.js';
import { type Box, markedTitle, type Picture } from './fold.js';
import { LIGHT, STATUS_COLOURS } from './palette.js';

/** Graphviz expands `\N` and `&amp;` in a quoted string. */
function quote(...lines: string[]): string {
  return `"${lines.map((line) => fit(line, 200).replace(/[\\"]/g, '\\$&').replaceAll('&', '&amp;')).join('\\n')}"`;
}

function nodeAttributes(box: Box): string[] {
  const colours = box.status && STATUS_COLOURS[box.status];
  return [
    `label=${quote(markedTitle(box), box.subtitle + (box.writes ? ' · writes' : ''))}`,
    ...(box.gate ? ['shape=octagon', 'style=filled'] : []),
    ...(box.members[0] && definitionOf(box.members[0].task).branches ? ['shape=hexagon', 'style=filled'] : []),
    ...(colours ? [`fillcolor="${LIGHT[colours.fill]}"`, `color="${LIGHT[colours.stroke]}"`] : []),
    ...(box.critical ? ['penwidth=2'] : []),
  ];
}

export function renderDot({ boxes, arrows }: Picture, title: string): string {
  const names = boxes.map((box) => quote(box.title));
  const lines = [
    `graph [label=${quote(title)}, labelloc=t, rankdir=LR, fontname=Helvetica];`,
    `node [shape=box, style="rounded,filled", fillcolor="${LIGHT.panel}", color="${LIGHT.line}", fontname=Helvetica];`,
    `edge [color="${LIGHT.line}", fontname=Helvetica];`,
    ...boxes.map((box, at) => `${names[at]} [${nodeAttributes(box).join(', ')}];`),
    ...arrows.map(({ from, to, label, critical }) => {
      const attributes = [label && `label=${label}`, critical && `color="${LIGHT.critical}", penwidth=2`].filter(
        Boolean,
      );
      return `${names[from]} -> ${names[to]}${attributes.length > 0 ? ` [${attributes.join(', ')}]` : ''};`;
    }),
  ];
  return `digraph plan {\n  ${lines.join('\n  ')}\n}`;
}
