/** The path and lines at the start of a text such as "src/a.ts:10-20, the retry loop". */
export const REFERENCE = /^`?([^\s`:]+):(\d+)(?:-(\d+))?(?![\w(])/;
