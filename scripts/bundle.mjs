// Bundles the scripts and styles that go into the HTML pages.
import { resolve } from 'node:path';
import { build } from 'esbuild';

const NEEDS_NODE = /^node:util$|\/(watchdog|user-frame|interruption)$/;

const withoutNode = {
  name: 'without-node',
  setup(bundler) {
    bundler.onResolve({ filter: NEEDS_NODE }, () => ({ path: resolve('src/playground/browser/without-node.ts') }));
    // A page calls nothing that reads a file, so this import is dropped.
    bundler.onResolve({ filter: /^node:fs$/ }, () => ({ external: true, sideEffects: false }));
  },
};

const FOLDERS = { main: 'src/report/html/browser', playground: 'src/playground/browser' };

await build({
  entryPoints: Object.entries(FOLDERS).flatMap(([out, folder]) =>
    ['main.ts', 'main.css'].map((file) => ({ in: `${folder}/${file}`, out })),
  ),
  outdir: 'dist/src/report/html/browser',
  bundle: true,
  minify: true,
  logLevel: 'warning',
  plugins: [withoutNode],
});
