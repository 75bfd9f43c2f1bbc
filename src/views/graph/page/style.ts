import { DARK, LIGHT, type Palette } from '../palette.js';
import { DRAWING_STYLE } from '../style.js';

function theme(scheme: string, colours: Palette): string {
  const variables = Object.entries(colours).map(([name, colour]) => `--${name}:${colour}`);
  return `{color-scheme:${scheme};${variables.join(';')}}`;
}

export const STYLE = `
:root${theme('light', LIGHT)}
@media (prefers-color-scheme:dark){:root:not([data-theme=light])${theme('dark', DARK)}}
:root[data-theme=dark]${theme('dark', DARK)}
*{box-sizing:border-box}
body{margin:0;padding:20px 388px 48px 28px;background:var(--page);color:var(--text);font:14px/1.5 system-ui,sans-serif}
h1{margin:0;font-size:24px;line-height:1.25;overflow-wrap:anywhere}
h2{margin:28px 0 8px;font-size:16px}
h3{margin:16px 0 4px;font-size:15px;overflow-wrap:anywhere}
p,dl,dd,pre{margin:0}
pre,h3,.pill,.diff{font-family:ui-monospace,SFMono-Regular,Menlo,Consolas,"DejaVu Sans Mono",monospace}
.muted,dt,.legend{color:var(--muted)}
button,input{padding:2px 10px;border:1px solid var(--rule);border-radius:6px;background:var(--page);color:inherit;font:inherit}
button,[data-box],summary{cursor:pointer}
#theme,#zoom{float:right;margin-left:auto;font-size:12px}
.figures{display:flex;flex-wrap:wrap;gap:8px 40px;margin-top:14px}
.figures dd{color:var(--muted)}
.figures b{display:block;line-height:1.2;color:var(--text);font-size:20px}
.pill{padding:1px 8px;border:1px solid var(--stroke,var(--line));border-radius:12px;background:var(--fill,var(--page));color:var(--text);font-size:12px;font-weight:400;overflow-wrap:anywhere}
.alert{margin-top:12px;padding:8px 12px;border-left:3px solid var(--stroke);background:var(--fill);overflow-wrap:anywhere}
.legend{display:flex;align-items:center;gap:20px;margin-bottom:6px;font-size:12px}
#canvas{overflow:auto;padding:8px;border:1px solid var(--rule);border-radius:8px}
#canvas svg{display:block;margin:auto;max-width:100%;height:auto}
#canvas.full svg{max-width:none}
${DRAWING_STYLE}
details{margin-bottom:8px;padding:8px 12px;border:1px solid var(--rule);border-radius:8px}
details p{margin-top:6px;overflow-wrap:anywhere}
.diff{margin:8px 0;padding:0;list-style:none;font-size:12px}
.diff li{padding:3px 8px;overflow-wrap:anywhere}
.diff span{display:block;margin-left:2ch}
.added{background:var(--greenFill)}
.removed{background:var(--redFill)}
.changed{background:var(--amberFill)}
aside{position:fixed;inset:0 0 0 auto;width:360px;padding:20px;overflow:auto;border-left:1px solid var(--rule);background:var(--panel)}
aside dt,aside p{margin-top:10px;font-size:12px}
aside pre{font-size:12px;white-space:pre-wrap;overflow-wrap:anywhere}
#find{width:100%;padding:6px 10px}
.members{display:flex;flex-wrap:wrap;gap:4px;margin-top:4px}
@media (max-width:900px){body{padding:16px 16px 42vh}aside{inset:auto 0 0;width:auto;max-height:40vh;border-top:1px solid var(--rule)}}
@media print{body{padding:0}aside,button{display:none}}
`;
