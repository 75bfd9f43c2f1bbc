// Who is looking, and the page for someone who has not signed in.
import { useMutation, useQuery } from '@tanstack/preact-query';
import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { hasRole, type Principal, type Role } from '../src/contract/identity.js';
import { GROUP_PREFIX } from '../src/plan/groups.js';
import { API, Refusal, request } from './api.js';
import { queries } from './live.js';
import { Field, Form } from './parts/forms.js';
import { Loading, Notice, Problem } from './parts/states.js';
import { useAddress, useTitle, withParams } from './paths.js';

interface Me extends Principal {
  owner?: boolean;
  identity?: 'optional' | 'required';
}

export interface Viewer extends Me {
  /** The project's owner may answer under any name, as on the command line. It is recorded as unverified. */
  mayPose: boolean;
  may(role: Role): boolean;
  /** The names by which a gate can ask for this person. */
  names: string[];
}

const Signed = createContext<Me>({ name: '', role: 'viewer', groups: [] });

export function useViewer(): Viewer {
  const me = useContext(Signed);
  const names = [me.name, ...me.groups.map((group) => GROUP_PREFIX + group)];
  return {
    ...me,
    names,
    mayPose: me.owner === true && me.identity !== 'required',
    may: (role) => hasRole(me.role, role),
  };
}

export async function signOut(): Promise<void> {
  await request('/auth/logout', {});
  location.assign('/');
}

function unlessSignedOut(thrown: unknown): null {
  if (thrown instanceof Refusal && thrown.code === 'not-signed-in') return null;
  throw thrown;
}

function TokenForm({ isOnly }: { isOnly: boolean }): VNode {
  const [token, setToken] = useState('');
  const signIn = useMutation({
    mutationFn: () => request('/auth/token', { token: token.trim() }),
    onSuccess: () => queries.invalidateQueries({ queryKey: ['me'] }),
  });
  return (
    <Form onSubmit={signIn.mutate}>
      <Field label="Access token">
        <input
          type="password"
          required
          autocomplete="current-password"
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </Field>
      {signIn.error && <Notice tone="failed" title={signIn.error.message} />}
      <button class={isOnly ? 'button primary' : 'button'} disabled={signIn.isPending}>
        Sign in with the token
      </button>
    </Form>
  );
}

function SignIn(): VNode {
  useTitle('Sign in');
  const { params, linkTo } = useAddress();
  const methods = useQuery({
    queryKey: ['methods'],
    queryFn: () => request<{ token: boolean; oidc: boolean }>('/auth/methods'),
  });
  const { token, oidc } = methods.data ?? {};
  return (
    <main class="door">
      <div class="card stack">
        <img src="/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to Planwright</h1>
        {params['signin'] && (
          <Notice tone="failed" title="Signing in failed">
            {params['signin']}
          </Notice>
        )}
        {methods.error && <Problem error={methods.error} />}
        {oidc && (
          <a class="button primary" href={withParams('/auth/login', { next: linkTo({ signin: undefined }) })}>
            Continue with single sign-on
          </a>
        )}
        {token && <TokenForm isOnly={!oidc} />}
        <p class="muted">
          Is this your own project? Run <code>planwright open</code> in its folder, and you are signed in.
        </p>
      </div>
    </main>
  );
}

export function Session({ children }: { children: ComponentChildren }): VNode {
  const me = useQuery({ queryKey: ['me'], queryFn: () => request<Me>(`${API}/me`).catch(unlessSignedOut) });
  if (me.data) return <Signed.Provider value={me.data}>{children}</Signed.Provider>;
  if (me.data === null) return <SignIn />;
  return <main class="door">{me.error ? <Problem error={me.error} onRetry={me.refetch} /> : <Loading />}</main>;
}
