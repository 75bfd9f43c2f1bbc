// Keeps what a page shows up to date. One request waits for a change, and each part then reads again at its own pace.
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useQuery,
  type UseQueryResult,
} from '@tanstack/preact-query';
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useEffect, useRef } from 'preact/hooks';
import type { Topic } from '../operations/console/changes.js';
import { type Asked, type Got, read, type ReadName, Refusal } from './api.js';

const BETWEEN_WAITS_MS = 100;
const AFTER_TROUBLE_MS = 2000;

function noticeSignOut(error: Error): void {
  if (error instanceof Refusal && error.code === 'not-signed-in') queries.setQueryData(['me'], null);
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({
    onError: noticeSignOut,
    onSettled: () => void queries.invalidateQueries({ queryKey: ['read'] }),
  }),
  // The server may be on this machine, where being offline does not matter.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
});

const Stamp = createContext<string | undefined>(undefined);

/** A hidden tab does not wait, so many tabs do not use up the browser's connections. */
export function Live({ topic, children }: { topic: Topic; children: ComponentChildren }): VNode {
  const queryKey = ['changes', topic];
  const { data, error } = useQuery({
    queryKey,
    queryFn: ({ signal }): Promise<Got<'changes'>> =>
      read('changes', { topic, since: queries.getQueryData<Got<'changes'>>(queryKey)?.stamp }, signal),
    refetchInterval: ({ state }) => {
      if (state.fetchStatus === 'fetching') return false;
      return state.error ? AFTER_TROUBLE_MS : BETWEEN_WAITS_MS;
    },
    gcTime: 0,
  });
  return (
    <Stamp.Provider value={data?.stamp}>
      {error && data && (
        <p class="offline" role="status">
          This page may be out of date. {error.message} Trying again…
        </p>
      )}
      {children}
    </Stamp.Provider>
  );
}

interface ReadOptions {
  /** Go on showing the last result while that for a new input is read, as for the next page of a list. */
  keep?: boolean;
  everyMs?: number;
}

export function useRead<Name extends ReadName>(
  name: Name,
  input: Asked<Name>,
  { keep, everyMs }: ReadOptions = {},
): UseQueryResult<Got<Name>> {
  const stamp = useContext(Stamp);
  const readAt = useRef(stamp);
  const query = useQuery<Got<Name>>({
    queryKey: ['read', name, input],
    queryFn({ signal }) {
      readAt.current = stamp;
      return read(name, input, signal);
    },
    placeholderData: keep ? keepPreviousData : undefined,
    refetchInterval: ({ state }) => (state.error ? AFTER_TROUBLE_MS : everyMs),
    // What was read on an earlier visit could be taken for how things stand.
    gcTime: 0,
  });
  const { isFetching, refetch } = query;
  useEffect(() => {
    if (isFetching || readAt.current === stamp) return;
    readAt.current = stamp;
    void refetch();
  }, [stamp, isFetching, refetch]);
  return query;
}
