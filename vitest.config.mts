import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig, type Plugin } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const ROOT = fileURLToPath(new URL('.', import.meta.url));

/**
 * Tests name the source and get the build, which Node then runs as it does for a user. Vitest's own translation runs
 * far slower, and would be a second copy beside the one that users' files get from `require('percolab')`.
 */
const fromTheBuild: Plugin = {
  name: 'from-the-build',
  enforce: 'pre',
  async resolveId(request, importer) {
    const source = (await this.resolve(request, importer))?.id;
    if (!source?.endsWith('.ts')) return undefined;
    const built = `${ROOT}dist/${relative(ROOT, source).replace(/ts$/, 'js')}`;
    return existsSync(built) ? built : undefined;
  },
};

/** A long file that started last would leave the other cores idle. Vitest knows the lengths only from an earlier run. */
const LONG =
  /\/(built-in-models|servers|queue|browser|examples|mutation|output|shrink|demos?|sweep|regress|verdicts|model|survey)\.test\.ts$/;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (LONG.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  plugins: [fromTheBuild],
  test: {
    include: ['test/**/*.test.ts'],
    server: { deps: { external: [/\/dist\/(src|models|sims|bench)\//] } },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    isolate: false,
    env: { NO_COLOR: '1' },
    // The spare worker fills the time in which tests wait for servers.
    maxWorkers: availableParallelism() + 1,
    // With every core busy, the collector's helper threads only wait for each other.
    execArgv: ['--single-threaded-gc', '--min-semi-space-size=32'],
    sequence: { sequencer: LongestFirst },
  },
});
