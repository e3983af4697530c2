// The browser's own crypto.subtle has no MD5, and is missing on plain HTTP.
import { hmac } from '@noble/hashes/hmac.js';
import { md5 } from '@noble/hashes/legacy.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, randomBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { type Call, JSON_TYPE } from './calls';
import type { Auth } from './description';

export interface Credential {
  auth: Auth;
  secret: string;
}

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
  milliseconds: number;
}

function signed({ method, target, body }: Call, secret: string) {
  const [nonce, timestamp] = [bytesToHex(randomBytes(16)), Date.now()];
  const digest = body ? btoa(bytesToHex(md5(utf8ToBytes(body)))) : '';
  const text = [method, nonce, timestamp, target, method === 'GET' ? '' : JSON_TYPE, digest].join('\n');
  const signature = btoa(String.fromCharCode(...hmac(sha256, utf8ToBytes(secret), utf8ToBytes(text))));
  return `HMAC-SHA256 Signature=${signature},Nonce=${nonce},Timestamp=${timestamp}`;
}

/** Undefined if no reply came. */
export async function send(
  call: Call,
  { auth, secret }: Credential,
  signal?: AbortSignal,
): Promise<Answer | undefined> {
  const started = performance.now();
  try {
    const headers = new Headers(call.headers);
    if (auth !== 'none')
      headers.set('Authorization', auth === 'digest' ? signed(call, secret) : `AppCode ${secret}`);
    const reply = await fetch(call.root + call.target, {
      method: call.method,
      body: call.body,
      headers,
      signal,
    });
    const text = await reply.text();
    return { status: reply.status, headers: reply.headers, text, milliseconds: performance.now() - started };
  } catch {
    return undefined;
  }
}
