// How the graph and the charts look. The console loads this file in the browser.
import { LIGHT, type Palette, STATUS_COLOURS } from './palette.js';

const MONOSPACE = 'ui-monospace,SFMono-Regular,Menlo,Consolas,"DejaVu Sans Mono",monospace';

export function graphStyle(colours: Palette): string {
  const byStatus = Object.entries(STATUS_COLOURS).map(
    ([status, { fill, stroke }]) => `.box.${status} .shape{fill:${colours[fill]};stroke:${colours[stroke]}}`,
  );
  return `
.graph{font-family:${MONOSPACE}}
.graph .ground{fill:${colours.page}}
.graph text{fill:${colours.muted};font-size:11px}
.graph .title{fill:${colours.text};font-size:13px;font-weight:600}
.box .shape{fill:${colours.panel};stroke:${colours.line};stroke-width:1.2}
${byStatus.join('\n')}
.box.skipped .shape,.box.cancelled .shape{stroke-dasharray:4 3}
.box .halo{fill:none;stroke:${colours.critical};stroke-width:2}
.box .tag{fill:${colours.amber};font-size:10px}
.arrow path{fill:none;stroke:${colours.line};stroke-width:1.2}
.arrow.critical path{stroke:${colours.critical};stroke-width:2.2}
.arrow text{stroke:${colours.page};stroke-width:5;paint-order:stroke}
.head{fill:${colours.line}}
.head.critical{fill:${colours.critical}}`;
}

const VARIABLES = Object.fromEntries(Object.keys(LIGHT).map((name) => [name, `var(--${name})`])) as Palette;

const BY_STATUS = Object.entries(STATUS_COLOURS).map(
  ([status, { stroke, fill }]) => `.${status}{--stroke:var(--${stroke});--fill:var(--${fill})}`,
);

/** For a page that gives each colour of the palette as a CSS variable. */
export const DRAWING_STYLE = `
${BY_STATUS.join('\n')}
${graphStyle(VARIABLES)}
.box{outline:none}
.box:hover .shape,.box:focus-visible .shape,.box.selected .shape{stroke:var(--text);stroke-width:2}
.arrow.selected path{stroke:var(--text)}
.key{display:inline-block;width:16px;height:7px;margin-right:6px;border-radius:2px;background:var(--ink)}
.key.critical{height:3px;vertical-align:middle;background:var(--critical)}
.chart{width:100%;border-collapse:collapse;font-size:12px}
.chart td,.chart th{padding:3px 8px;font-weight:400;text-align:right;white-space:nowrap}
.chart thead{color:var(--muted)}
.chart tbody{font-family:${MONOSPACE}}
.chart tbody th{max-width:260px;overflow:hidden;text-align:left;text-overflow:ellipsis}
.chart tbody tr{border-top:1px solid var(--rule)}
.chart tr:hover,.chart tr.selected{background:var(--panel)}
.chart td:has(.axis),.chart td.track{padding-inline:0}
.axis{display:flex;justify-content:space-between;gap:8px}
.track{width:100%}
.track svg{display:block;width:100%;height:18px;overflow:visible}
.bar{fill:var(--ink);stroke:var(--ink);stroke-width:2;stroke-linejoin:round}
.estimate{--ink:color-mix(in srgb,var(--line) 55%,var(--page))}
.estimate.critical{--ink:color-mix(in srgb,var(--critical) 55%,var(--page))}
.actual{--ink:var(--stroke,var(--green))}`;
