import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { lineageOf } from '../../src/model/model';

test.each(catalogue.map((entry) => [entry.name, entry]))(
  'the entry %s loads that model and its bugs',
  (name, entry) => {
    expect(entry.model.name).toBe(name);
    for (const bug of entry.bugs) expect(lineageOf(bug).base.name, bug.name).toBe(name);
  },
);
