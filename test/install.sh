#!/bin/bash
# Installs the package as a user would, from a tarball and from a git URL (so, as committed), and uses it.
# It needs the npm registry and python3, and tests whichever Node is first on PATH.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true npm_config_loglevel=error

# What npx would run, without starting npm each time.
percolab() { node_modules/.bin/percolab "$@"; }
tsc() { node_modules/.bin/tsc --noEmit --strict --target es2022 "$@"; }

finds_violation() {
  local status=0
  percolab "$@" > /dev/null || status=$?
  test $status = 1
}

# All that depends on where the package came from, or on the project's type.
use() {
  local source=$1 type=$2
  echo "== $source in a $type project, Node $(node --version)"
  mkdir "$work/$type" && cd "$work/$type"
  echo "{ \"private\": true, \"type\": \"$type\" }" > package.json
  npm install "$source"
  npx --no percolab init
  percolab sweep --model ./variant.ts --workload ./workload.ts --seeds 200 --jobs 2
  node_modules/.bin/vitest run
  # The models' TypeScript is there to be read, and to be mutated.
  ls node_modules/percolab/models/tikv/rules.ts
  percolab init --adapter --program
  percolab sweep --model ./adapter.ts --seeds 10 --jobs 2
  percolab init --cluster servers
  percolab sweep --model ./servers/cluster.mjs --seeds 10 --jobs 2
  sed -i '/Remove this line/d' servers/log.mjs
  finds_violation explore --model ./servers/cluster.mjs --txn 'w a' --crashes 1
  percolab init --node ts nodes
  percolab run --node ./nodes/node.ts --txn 'append a'
  # A module that only traps, on a thread whose files the package has to carry.
  base64 -d <<< 'AGFzbQEAAAABBAFgAAADAgEABQMBAAEHEwIGX3N0YXJ0AAAGbWVtb3J5AgAKBQEDAAAL' > trap.wasm
  finds_violation run --node ./trap.wasm
  percolab sweep --program 'python3 store.py' --seeds 10 --jobs 2
  # After an await, a synchronous call runs the adapter in a process that the package has to carry.
  node --input-type=module -e "
    import { run } from 'percolab';
    await null;
    assert.equal(run({ model: './adapter.ts' }).verdict, 'pass');"
  # A failure's page is built from files that the package has to carry.
  finds_violation sweep --bug read-ignores-locks --bail --no-shrink
  ls reports/read-ignores-locks*.html
  node --input-type=commonjs -e "
    assert.equal(require('percolab').run({ seed: 1 }).verdict, 'pass');
    assert.ok(require('percolab/fast-check').scenarios);"
  node --input-type=module -e "
    import fc from 'fast-check';
    import { run } from 'percolab';
    import { scenarios } from 'percolab/fast-check';
    fc.assert(fc.property(scenarios(), (scenario) => run(scenario).verdict === 'pass'), { seed: 1, numRuns: 10 });"
  # The generated files are well typed, and so are the manual's examples, which are ES modules.
  if [[ $type == module ]]; then
    awk '/^```$/ { file = "" } file { print > file } /^```ts/ { file = "example-" ++count ".ts" }' \
      node_modules/percolab/docs/{api,tutorial,models}.md
  fi
  tsc --module nodenext --skipLibCheck ./*.ts
  # The package's own declarations, which must stand without Node's.
  echo "import 'percolab/fast-check';" > arbitraries.ts
  tsc --module node16 variant.ts workload.ts arbitraries.ts
}

from_tarball() {
  cd "$checkout"
  local tarball
  tarball=$(npm pack --silent --pack-destination "$work" | tail -n 1)
  use "$work/$tarball" module
  # With a top-level await, it is loaded through hooks that the package has to carry.
  { sed '/Remove the next line/{n;d;}' adapter.ts; echo 'await null;'; } > broken.mts
  finds_violation sweep --model ./broken.mts --bail --no-shrink --jobs 1
  ls reports/broken-*.html
  # Each database driver is installed, and gets as far as a closed port.
  port=$(node -e "const server = net.createServer().listen(0, '127.0.0.1', () => {
    console.log(String(server.address().port));
    server.close();
  })")
  for scheme in postgres mysql; do
    { percolab demo write-skew --db "$scheme://me@127.0.0.1:$port/test" 2>&1 || true; } | grep ECONNREFUSED
  done
  # Models load whichever TypeScript the project has for itself.
  for version in 5 7; do
    npm install --save-dev "typescript@$version"
    percolab sweep --model ./variant.ts --seeds 20 --jobs 1
  done
}

from_git() {
  use "git+file://$checkout#$(git -C "$checkout" rev-parse HEAD)" commonjs
}

# Side by side. Each says which of its commands failed, and both end before their folders go.
installs=(from_tarball from_git)
for install in "${installs[@]}"; do
  (
    set -E
    trap 'echo "FAILED after $SECONDS s: $BASH_COMMAND"' ERR
    $install
  ) > "$work/$install.log" 2>&1 &
  pids+=($!)
done
status=0
for index in "${!installs[@]}"; do
  wait "${pids[index]}" || status=1
  cat "$work/${installs[index]}.log"
done
((status == 0)) && echo 'Both installs work.'
exit $status
