import { type Call, JSON_TYPE } from './calls';
import type { Auth } from './description';

/** An example reads the credential from this environment variable, and so never holds it. */
export const VARIABLES = { app_code: 'APP_CODE', digest: 'APP_SECRET' };

const inShell = (text: string) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

export function curlExample({ method, root, target, headers, body }: Call, auth: Auth): string {
  const isSigned = auth === 'digest';
  const signing = [
    `target=${inShell(target)}`,
    body !== undefined && `body=${inShell(body)}`,
    body && String.raw`md5=$(printf %s "$body" | openssl md5 -r | cut -c1-32 | tr -d '\n' | openssl base64)`,
    'nonce=$(openssl rand -hex 16)',
    'timestamp=$(date +%s)000',
    String.raw`signature=$(printf '%s\n%s\n%s\n%s\n%s\n%s' ` + '\\',
    `  ${method} "$nonce" "$timestamp" "$target" ${method === 'GET' ? "''" : JSON_TYPE} ${body ? '"$md5"' : "''"} |`,
    `  openssl dgst -sha256 -hmac "$${VARIABLES.digest}" -binary | openssl base64)`,
  ];
  const words = [
    `curl ${isSigned ? `${inShell(root)}"$target"` : inShell(root + target)}`,
    auth === 'app_code' && `-H "Authorization: AppCode $${VARIABLES.app_code}"`,
    isSigned && '-H "Authorization: HMAC-SHA256 Signature=$signature,Nonce=$nonce,Timestamp=$timestamp"',
    ...headers.map(([name, value]) => `-H ${inShell(`${name}: ${value}`)}`),
    body !== undefined && `--data-raw ${isSigned ? '"$body"' : inShell(body)}`,
  ];
  return [...(isSigned ? signing : []), words.filter(Boolean).join(' \\\n  ')].filter(Boolean).join('\n');
}

/** Each escape of JSON is one of Python too. */
const inPython = (text: string) => JSON.stringify(text);

/** JSON is full of double quotes, and may have several lines. */
function bodyInPython(text: string) {
  const quote = text.includes('\n') ? "'''" : "'";
  const plain = inPython(text)
    .slice(1, -1)
    .replaceAll(/\\.|'/g, (sign) => ({ '\\"': '"', '\\n': '\n', "'": "\\'" })[sign] ?? sign);
  return quote + plain + quote;
}

export function pythonExample({ method, root, target, headers, body }: Call, auth: Auth): string {
  const isSigned = auth === 'digest';
  const modules = {
    none: 'json',
    app_code: 'json, os',
    digest: `${body ? 'hashlib, ' : ''}hmac, json, os, time, uuid`,
  };
  const signing = [
    'nonce, timestamp = uuid.uuid4().hex, str(int(time.time() * 1000))',
    body && 'md5 = b64encode(hashlib.md5(body).hexdigest().encode()).decode()',
    `text = "\\n".join(["${method}", nonce, timestamp, target, "${method === 'GET' ? '' : JSON_TYPE}", ${body ? 'md5' : '""'}])`,
    `secret = os.environ["${VARIABLES.digest}"].encode()`,
    'signature = b64encode(hmac.digest(secret, text.encode(), "sha256")).decode()',
  ];
  const pairs = [
    auth === 'app_code' && `"Authorization": "AppCode " + os.environ["${VARIABLES.app_code}"]`,
    isSigned && '"Authorization": f"HMAC-SHA256 Signature={signature},Nonce={nonce},Timestamp={timestamp}"',
    ...headers.map(([name, value]) => `${inPython(name)}: ${inPython(value)}`),
  ].filter((pair) => pair !== false);
  const given = ['root + target', body !== undefined && 'data=body', pairs.length > 0 && 'headers=headers'];

  const paragraphs = [
    [
      `import ${modules[auth]}`,
      isSigned && 'from base64 import b64encode',
      'from decimal import Decimal',
      'from urllib.request import Request, urlopen',
    ],
    [
      `root = ${inPython(root)}`,
      `target = ${inPython(target)}`,
      body !== undefined && `body = ${bodyInPython(body)}.encode()`,
    ],
    isSigned ? signing : [],
    pairs.length ? ['headers = {', ...pairs.map((pair) => `    ${pair},`), '}'] : [],
    [
      `with urlopen(Request(${given.filter(Boolean).join(', ')})) as reply:`,
      '    print(json.load(reply, parse_float=Decimal))',
    ],
  ];
  return paragraphs
    .map((lines) => lines.filter(Boolean).join('\n'))
    .filter(Boolean)
    .join('\n\n');
}
