import { readdirSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { checkFiles } from '../../src/api/check';
import { NO_IO } from '../../src/api/io';
import { check, explore, replay, run, sweep } from '../../src/api/library';
import { ednOf } from '../check/graph/script';
import { scratch } from '../cli';
import { isThorough } from '../effort';

test.runIf(isThorough)(
  'the exported functions neither write nor remove a file, even when they find a failure',
  async () => {
    const home = process.cwd();
    process.chdir(scratch());
    onTestFinished(() => process.chdir(home));
    const skew = { level: 'serializable', txn: ['r a, w b', 'r b, w a'] };
    const swept = await sweep({ ...skew, seeds: 200, bail: true });
    expect(readdirSync('.')).toEqual([]);

    writeFileSync('case.json', swept.failures[0].savedCase);
    writeFileSync('lost.edn', ednOf('1 [:r :a nil] [:w :a 1]; 2 [:r :a nil] [:w :a 2]'));
    await checkFiles(['lost.edn'], {}, { ...NO_IO, writesFiles: true });
    const before = readdirSync('.', { recursive: true });
    expect(before).toContain('lost.check.html');
    const seed = swept.failures[0].seed;
    const results = [run({ ...skew, seed }), await explore(skew), replay('case.json'), await check('lost.edn')];
    expect(results.map(({ verdict }) => verdict)).toEqual(['fail', 'fail', 'fail', 'fail']);
    expect(readdirSync('.', { recursive: true })).toEqual(before);
  },
);
