// The layers of src/, highest first. A file may import from its own folder and from the rows below, types included.
const LAYERS = [
  ['cli/'],
  ['index', 'modelling', 'scripting', 'fast-check', 'vitest'],
  ['api/'],
  ['sweep/'],
  ['load/', 'playground/'],
  ['report/'],
  ['script/'],
  ['replay/'],
  ['simulate/', 'explore/'],
  ['nodes/'],
  ['run/'],
  ['database/'],
  ['workload/'],
  ['model/'],
  ['check/'],
  ['kernel/', 'history/'],
  ['support/'],
];
const EXPLORE_LAYERS = [['[^/]+$'], ['reductions/'], ['meaning/'], ['search/']];

/** The files that start runs. */
const RUNNERS =
  'simulate/simulate|explore/(explore|survey)|replay/(replay|shrink/|reschedule)|script/script|run/execution';

const forbid = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to });
const anyOf = (root, parts) => `^${root}(${parts.join('|')})`;
const values = { dependencyTypesNot: ['type-only'] };

function downwardOnly(root, layers) {
  return layers.flatMap((row, index) =>
    row.flatMap((part) => {
      const beside = row.filter((other) => other !== part && other.endsWith('/'));
      const barred = [...layers.slice(0, index).flat(), ...beside];
      return barred.length ? [forbid('imports-point-down', anyOf(root, [part]), { path: anyOf(root, barred) })] : [];
    }),
  );
}

module.exports = {
  forbidden: [
    forbid('no-cycles', '^src/', { circular: true }),
    forbid('every-import-is-followed', '^(src|models|sims)/', {
      couldNotResolve: true,
      path: '^\\.',
      pathNot: 'package\\.json$',
    }),
    forbid('every-folder-has-a-layer', '^src/', { path: '^src/', pathNot: anyOf('src/', LAYERS.flat()) }),
    ...downwardOnly('src/', LAYERS),
    ...downwardOnly('src/explore/', EXPLORE_LAYERS),
    forbid('report-runs-nothing', '^src/report/', { path: `^src/(${RUNNERS})`, ...values }),
    forbid('models-use-the-public-api', '^models/', { path: '^(src|sims)/', pathNot: '^src/modelling' }),
    forbid('sims-use-the-public-api', '^sims/', { path: '^src/', pathNot: '^src/(modelling|scripting)' }),
    forbid('built-ins-are-found-by-load', '^src/(?!load/|playground/|sweep/|api/|index|fast-check)', {
      path: '^(models|sims)/',
    }),
    forbid('cli-only-calls-and-prints', '^src/cli/', {
      path: '^src/(?!cli/|api/|report/|support/interruption)',
      ...values,
    }),
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules|^dist' } },
};
