// The console's addresses. What a page is filtered by is in its address too, so that a link shows the same.
import { useLocation } from 'preact-iso';
import { useEffect } from 'preact/hooks';

type Params = Record<string, string | number | undefined>;

export function withParams(path: string, params: Params): string {
  const given = Object.entries(params).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export const runPath = (run: string, tab = ''): string => `/runs/${encodeURIComponent(run)}${tab && `/${tab}`}`;

export const questionPath = (run: string, task: string): string =>
  runPath(run, `questions/${encodeURIComponent(task)}`);

interface Address {
  params: Partial<Record<string, string>>;
  offset: number;
  /** This page's address with other parameters. */
  linkTo(changes: Params): string;
  /** Any change of filter goes back to the first page. */
  filter(changes: Params): void;
}

export function useAddress(): Address {
  const { path, query, route } = useLocation();
  const linkTo = (changes: Params): string => withParams(path, { ...query, ...changes });
  return {
    params: query,
    offset: wholeNumber(query['offset']) ?? 0,
    linkTo,
    filter: (changes) => route(linkTo({ offset: undefined, ...changes }), true),
  };
}

export function wholeNumber(text: string | undefined): number | undefined {
  return /^\d{1,9}$/.test(text ?? '') ? Number(text) : undefined;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Planwright`;
  }, [title]);
}
