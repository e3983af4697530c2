import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Plugin } from 'vite';

const PACKAGE = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE = /^(licen[cs]e|notice|copying|copyrightnotice)([-.].*)?$/i;
/** Each comes from the same repository as the other, under the same licence, and has no copy of that. */
const SIBLINGS: Record<string, string> = {
  '@ant-design/icons-svg': 'icons',
  'react-compiler-runtime': 'react',
};

/** Writes `licences.txt`. Vite's own list leaves out NOTICE files, and packages' licences that have no file. */
export function notices(): Plugin {
  return {
    name: 'notices',
    generateBundle(_, bundle) {
      const modules = Object.values(bundle).flatMap((file) => (file.type === 'chunk' ? file.moduleIds : []));
      const folders = modules.flatMap((id) => PACKAGE.exec(id.replace('\0', ''))?.[0] ?? []);
      // The bundler adds a little code of its own.
      const tools = ['vite', 'rolldown'].map((name) => join(import.meta.dirname, 'node_modules', name));
      const sections = new Set([...new Set([...folders, ...tools])].map(section).sort());
      const source = ["Headwater's web app holds code of these packages.", ...sections].join('\n\n');
      this.emitFile({ type: 'asset', fileName: 'licences.txt', source: `${source}\n` });
    },
  };
}

function section(folder: string): string {
  const read = (file: string) => readFileSync(join(folder, file), 'utf8').trim();
  const { name, version, license } = JSON.parse(read('package.json')) as Record<string, string | undefined>;
  if (!name || !version || !license) throw new Error(`${folder} does not state its licence`);
  const files = readdirSync(folder).filter((file) => NOTICE.test(file));
  if (existsSync(join(folder, 'licenses'))) {
    files.push(...readdirSync(join(folder, 'licenses')).map((file) => join('licenses', file)));
  }
  // Vite's goes on with what is in Vite itself, and not in the app.
  const own = (file: string) => read(file).replace(/\s*# Licenses of bundled dependencies[^]*/, '');
  const texts = files.length ? files.map(name === 'vite' ? own : read) : [withoutFile(name, folder)];
  return [`==== ${name} ${version}: ${license}`, ...new Set(texts)].join('\n\n');
}

function withoutFile(name: string, folder: string): string {
  const sibling = SIBLINGS[name];
  if (sibling) return readFileSync(join(folder, '..', sibling, 'LICENSE'), 'utf8').trim();
  const readme = readFileSync(join(folder, 'README.md'), 'utf8');
  const text = /^#+ Licen[cs]e\s+([^]*Copyright[^]*)/im.exec(readme)?.[1];
  if (!text) throw new Error(`${name} has no text of its licence: say in notices.ts where that is`);
  return text.trim();
}
