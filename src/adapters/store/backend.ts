export const BLOB_NAME = /^[\da-f]{64}$/;

export interface BlobEntry {
  blob: string;
  bytes: number;
  /** When it was last put, in milliseconds since the epoch. Putting a blob again renews this. */
  modifiedAt: number;
}

/** Where blobs lie, as opaque bytes. */
export interface Backend {
  read(blob: string): Promise<Buffer | undefined>;
  /** Returns once the bytes would survive a crash. A reader sees all of them or none. */
  write(blob: string, content: Buffer): Promise<void>;
  list(): AsyncIterable<BlobEntry>;
  delete(blob: string): Promise<void>;
}
