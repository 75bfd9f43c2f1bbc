// A client that holds the signing key can vouch for whom it acts.
import { sign } from '../adapters/signatures.js';
import { signingKeys } from '../adapters/signing-key.js';
import type { Actor, Envelope, Signed } from '../contract/identity.js';
import type { Session } from './session.js';

/** The message under the actor's name, whatever name it had. With no actor, the message as it is. */
export async function signed<Message extends object>(
  { services }: Session,
  actor: Actor | undefined,
  envelope: Envelope & { message: Message },
): Promise<Message & Signed> {
  if (!actor) return envelope.message;
  const message = { ...envelope.message, by: actor.name };
  return { ...message, signature: sign(await signingKeys(services, 'messages'), { ...envelope, message }) };
}
