// What a model is shown of the calls that it made.
import { asText, clip } from '../../plan/json.js';
import type { ChatMessage, ToolCall } from '../../plan/chat.js';

/** Every later turn pays for a result again. The whole of it stays in the call's own record. */
const SHOWN_RESULT = 32_000;
/** Providers refuse a request with many more images, or more characters of them. */
const MOST_IMAGES = 20;
const MOST_IMAGE_DATA = 16_000_000;

type ToolMessage = Extract<ChatMessage, { role: 'tool' }>;

export type Shown = { text: string; images: NonNullable<ToolMessage['images']> };
export type CallResult = Shown | { error: string };

function clipped(text: string): string {
  if (text.length <= SHOWN_RESULT) return text;
  return `${clip(text, SHOWN_RESULT)}\n[Cut off after ${SHOWN_RESULT} of ${text.length} characters.]`;
}

export function resultMessage({ id, name }: ToolCall, result: CallResult): ToolMessage {
  const message = { role: 'tool', callId: id, name } as const;
  if ('error' in result) return { ...message, isError: true, output: result.error };
  const { text, images } = result;
  return images.length > 0 ? { ...message, output: clipped(text), images } : { ...message, output: clipped(text) };
}

/** The conversation with only as many images as a request can hold. The latest are kept. */
export function withLatestImages(messages: ChatMessage[]): ChatMessage[] {
  let count = 0;
  let size = 0;
  function fits({ data }: { data: string }): boolean {
    count += 1;
    size += data.length;
    return count <= MOST_IMAGES && size <= MOST_IMAGE_DATA;
  }
  function trimmed(message: ChatMessage): ChatMessage {
    if (message.role !== 'tool' || !message.images) return message;
    const images = message.images.filter(fits);
    if (images.length === message.images.length) return message;
    const note = `[Images left out, as the conversation has too many: ${message.images.length - images.length}.]`;
    return { ...message, images, output: `${asText(message.output)}\n${note}` };
  }
  return messages.toReversed().map(trimmed).toReversed();
}
