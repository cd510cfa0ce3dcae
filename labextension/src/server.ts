/** Our routes, and what they answer. Sizes are parsed and judged there, never here. */
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export type Severity = 'error' | 'warning' | 'hint';

export interface Finding {
  code: string;
  severity: Severity;
  message: string;
}

export interface Amount {
  bytes: number;
  text: string;
}

/** What Apply stores in a node, with RAM in GB. A field that is null or absent stays as it is. */
export interface Changes {
  size?: string | null;
  memory?: number | null;
  memory_limit?: number | null;
}

export interface Step {
  id: string;
  name: string;
  /** The node's file, as the node names it and from the server's root. Empty for a component. */
  filename: string;
  path: string;
  supernode: string;
  bytes: number | null;
  quantity: string | null;
  source: 'node' | 'pipeline' | 'site' | null;
  /** What it has at /dev/shm, in full and in short: "1 GiB (1.07 GB)" and "1 GiB". */
  outcome: string;
  brief: string;
  note: string;
  request: Amount | null;
  limit: Amount | null;
  findings: Finding[];
  /** Why it probably needs a size, if it has none and can be given one. */
  suspicion: { activity: string; uses: string } | null;
  /** The stored size as text, if the field would show it wrongly as it is stored. */
  field_text: string | null;
  measurement?: Measurement | null;
}

export interface Report {
  default: Step;
  steps: Step[];
  /** Measurements that are running for no node of this pipeline. */
  other_measurements: { id: string; path: string }[];
}

/** What a measurement or a step's runs tell. */
export interface Advice {
  /** They may have `backticks`. */
  lines: string[];
  /** Those of `lines` that are advice. */
  advice_lines: string[];
  recommended_bytes: number | null;
  /** What makes the step safer, and what trims it. */
  apply: Changes;
  fit: Changes;
}

export interface Measurement extends Partial<Advice> {
  id: string;
  running: boolean;
  stopping: boolean;
  ended: string | null;
  lines: string[];
  /** Bytes in use, at equal steps of time. */
  points: number[];
  output?: string;
}

export interface Usage {
  runtime_config: string | null;
  runtime_configs: { name: string; display_name: string }[];
  problem: string | null;
  /** A line for each part that could not be had. */
  notes: string[];
  /** The newest run, if there is a backend to ask. */
  run: { id: string; under_way: boolean } | null;
  steps: StepUsage[];
}

export type RunState =
  | 'ok'
  | 'out-of-shm'
  | 'out-of-ram'
  | 'hung'
  | 'failed'
  | 'running'
  | 'lost'
  | 'cached'
  | 'pending'
  | 'not-started';

export interface StepUsage extends Advice {
  id: string;
  name: string;
  /** How the step did in the last run. */
  state: RunState | null;
  /** False if a shortage is only the likeliest cause. */
  certain?: boolean;
  note: string | null;
  brief: string | null;
  /** Whether it ran out or hung, has not been changed since, and `apply` has the cure. */
  needs_cure: boolean;
  used: Amount | null;
  /** Newest first. */
  runs: Run[];
}

export interface Run {
  started: string;
  outcome: RunState;
  hung: boolean;
  /** Whether it ran the code as that is now; null if that is unknown. */
  is_current: boolean | null;
  no_cap: boolean;
  summary: string;
  size_bytes: number;
  curve: number[];
}

export const CONTAINER_DEFAULT_BYTES = 64 * 2 ** 20;

/** Resolves to the reply, or to an Error that says why there is none. */
export async function ask<T>(method: string, route: string, body?: unknown): Promise<T | Error> {
  const settings = ServerConnection.makeSettings();
  const url = URLExt.join(settings.baseUrl, 'elyra-shm', route);
  try {
    const init = { method, body: JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, settings);
    return response.ok
      ? ((await response.json()) as T)
      : await ServerConnection.ResponseError.create(response);
  } catch {
    return new Error('The Jupyter server did not answer.');
  }
}
