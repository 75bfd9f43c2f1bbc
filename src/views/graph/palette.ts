import type { TaskStatus } from '../../plan/statuses.js';

export const LIGHT = {
  page: '#ffffff',
  panel: '#f6f8fa',
  text: '#1f2328',
  muted: '#59636e',
  line: '#8c959f',
  rule: '#d8dee4',
  critical: '#8250df',
  green: '#1a7f37',
  greenFill: '#dafbe1',
  red: '#cf222e',
  redFill: '#ffebe9',
  amber: '#9a6700',
  amberFill: '#fff8c5',
  blue: '#0969da',
  blueFill: '#ddf4ff',
};

export type Palette = typeof LIGHT;

export const DARK: Palette = {
  page: '#0d1117',
  panel: '#161b22',
  text: '#e6edf3',
  muted: '#9ea7b3',
  line: '#6e7681',
  rule: '#30363d',
  critical: '#b58cff',
  green: '#3fb950',
  greenFill: '#12261e',
  red: '#ff7b72',
  redFill: '#2d1517',
  amber: '#d29922',
  amberFill: '#2b2111',
  blue: '#58a6ff',
  blueFill: '#11233d',
};

/** Colour is never the only sign: a status also has its mark and its name. */
export const STATUS_COLOURS: Record<TaskStatus, { stroke: keyof Palette; fill: keyof Palette }> = {
  succeeded: { stroke: 'green', fill: 'greenFill' },
  failed: { stroke: 'red', fill: 'redFill' },
  unknown: { stroke: 'red', fill: 'redFill' },
  waiting: { stroke: 'amber', fill: 'amberFill' },
  running: { stroke: 'blue', fill: 'blueFill' },
  pending: { stroke: 'line', fill: 'panel' },
  skipped: { stroke: 'line', fill: 'page' },
  cancelled: { stroke: 'line', fill: 'page' },
};
