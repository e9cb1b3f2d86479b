import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { dirname, relative, sep } from 'node:path';
import { element } from '../xml';
import { type Tag, tag } from './tags';
import type { Page } from './view';

/** `#page` is mapped in package.json, so the bundle is found from the sources as well as from dist/. */
function bundled(name: string): string {
  return readFileSync(require.resolve(`#page/${name}`), 'utf8');
}

/** One file that needs no other. The file's security policy lets our script run, and nothing be fetched. */
export function documentOf(page: Page, bundle = 'main'): string {
  const script = bundled(`${bundle}.js`);
  const hash = createHash('sha256').update(script).digest('base64');
  // The playground runs the core, which compiles a function to copy each layout of message.
  const compiling = bundle === 'playground' ? " 'unsafe-eval'" : '';
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash}'${compiling}">
${element('title', {}, [`${page.title} · percolab`]).markup}
<style>${bundled(`${bundle}.css`)}</style>
</head>
<body>
<noscript>${element('p', {}, [page.verdict]).markup}${element('pre', {}, [page.command]).markup}<p>The rest needs JavaScript.</p></noscript>
<script type="application/json" id="page">${JSON.stringify(page).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</body>
</html>
`;
}

export function titleOf(html: string): string | undefined {
  return /<title>([^<]*) · percolab<\/title>/.exec(html)?.[1];
}

/** A relative link, so that a folder of reports can be moved. */
export function linkFrom(page: string, target: string, text: string): Tag {
  return tag('a', { href: relative(dirname(page), target).split(sep).map(encodeURIComponent).join('/') }, text);
}
