import { InputError } from '../../support/input-error';
import type { Program } from '../runtime';
import type { ClusterDefinition, Environment } from '../types';

const MOST_NODES = 200;
const HOST_NAME = /^[a-z\d_]([\w.-]*[a-z\d_])?$/i;
/** The names of clients and transactions, and those that a resolver takes for an address or for the caller itself. */
const RESERVED = /^(client-\d+|T\d+|(audit|setup|newcomer)(-(\d+|again.*|read.*))?|localhost|[\d.]+)$/i;

function withValues(env: Environment): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)) as Record<string, string>;
}

/** What each machine of a cluster runs. */
export class Programs {
  readonly hosts: readonly string[];
  readonly files: readonly string[];
  private readonly servers = new Map<string, Program>();
  private readonly client: Omit<Program, 'name'>;

  /** `find` gives the full path of a file, or refuses it in a sentence that begins with `subject`. */
  constructor(
    readonly definition: ClusterDefinition,
    find: (path: string, subject: string) => string,
  ) {
    const { nodes, env = {}, client } = definition;
    const hosts = Object.keys(nodes);
    if (hosts.length === 0 || hosts.length > MOST_NODES)
      throw new InputError(`a cluster has from 1 to ${MOST_NODES} nodes, not ${hosts.length}`);
    for (const [name, { run, args = [], env: own }] of Object.entries(nodes)) {
      const twin = hosts.find((other) => other !== name && other.toLowerCase() === name.toLowerCase());
      if (!HOST_NAME.test(name))
        throw new InputError(`the node ${JSON.stringify(name)} needs a name that is a host name`);
      if (RESERVED.test(name)) throw new InputError(`a node cannot be named ${name}, which means something else here`);
      if (twin) throw new InputError(`the nodes ${name} and ${twin} have the same host name`);
      const file = find(run, `${name} runs`);
      this.servers.set(name, { name, file, args, env: withValues({ ...env, ...own }), hosts });
    }
    this.hosts = hosts;
    this.client = { file: find(client, 'the client is'), args: [], env: withValues(env), hosts };
    this.files = [...new Set([...this.servers.values(), this.client].map(({ file }) => file))];
  }

  of(machine: string): Program {
    return this.servers.get(machine) ?? { ...this.client, name: machine };
  }
}
