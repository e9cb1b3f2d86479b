// Lets `npm start` and `npm test` work in a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/vitest'))
  execSync('npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund', { stdio: 'inherit' });
