/** Reading and changing a pipeline document. */
import { JSONExt, JSONValue } from '@lumino/coreutils';

import { KEY } from './elyra-dom';
import type { Action } from './replies';

export type Values = Record<string, unknown>;

type PipelineNode = Values & { id: string; app_data?: Values };

interface AppData {
  runtime_config?: string | null;
  /** What we add to a request to export or run. It is never in the file. */
  elyra_shm?: { path: string; resume?: string };
}

export interface PipelineDocument {
  primary_pipeline?: string;
  pipelines?: (Values & { nodes?: PipelineNode[]; app_data?: AppData })[];
}

export function applyAction(document: PipelineDocument, action: Action): void {
  for (const [nodeId, { size, ...ram }] of Object.entries(action.changes)) {
    if (size !== null) {
      storeSize(document, nodeId, size);
    }
    const changed = Object.entries(ram).filter(([, gigabytes]) => gigabytes !== null);
    Object.assign(parametersOf(document, nodeId), Object.fromEntries(changed));
  }
}

/** Store a node's size, or the pipeline's default for a null id. */
export function storeSize(document: PipelineDocument, nodeId: string | null, size: string): void {
  const values = nodeId === null ? defaultsOf(document) : parametersOf(document, nodeId);
  values[KEY] = { size };
}

/** Whether two texts of a pipeline differ in more than what Elyra fills in as it shows them. */
export function isEdit(before: string, after: string): boolean {
  try {
    return !JSONExt.deepEqual(essence(before), essence(after));
  } catch {
    return true; // not JSON
  }
}

/** Whether a form would show the same for both, but for empty rows in its lists. */
export function looksTheSame(first: Values, second: Values): boolean {
  const filledIn = (values: Values): JSONValue => {
    const text = JSON.stringify({ ...values, ui_data: null });
    return (JSON.parse(text, (_, value: unknown) => unlessBlank(value)) as JSONValue) ?? null;
  };
  return JSONExt.deepEqual(filledIn(first), filledIn(second));
}

export function findNode(document: PipelineDocument, nodeId: string): PipelineNode | undefined {
  const nodes = document.pipelines?.flatMap((pipeline) => pipeline.nodes ?? []);
  return nodes?.find(({ id }) => id === nodeId);
}

/** The pipeline without what Elyra fills in: unticked boxes, its name, and how nodes are drawn. */
function essence(text: string): JSONValue {
  return JSON.parse(text, (key, value: unknown) => {
    if (value === false) {
      return undefined;
    }
    if (key === 'ui_data' && value) {
      const { x_pos, y_pos, comments } = value as Values;
      return unlessBlank({ x_pos, y_pos, comments });
    }
    if (key === 'properties' && value) {
      return unlessBlank({ ...value, name: null, runtime: null });
    }
    return unlessBlank(value);
  }) as JSONValue;
}

/** The value without its blank members, or undefined if nothing is left. Zero is not blank. */
function unlessBlank(value: unknown): unknown {
  if (isBlank(value)) {
    return undefined;
  }
  if (typeof value !== 'object') {
    return value;
  }
  const members = Object.entries(value as Values).filter(([, member]) => !isBlank(member));
  if (members.length === 0) {
    return undefined;
  }
  return Array.isArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members);
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

function parametersOf(document: PipelineDocument, nodeId: string): Values {
  return ['app_data', 'component_parameters'].reduce(child, findNode(document, nodeId) ?? {});
}

function defaultsOf({ pipelines = [], primary_pipeline }: PipelineDocument): Values {
  const primary = pipelines.find(({ id }) => id === primary_pipeline) ?? pipelines[0];
  return ['app_data', 'properties', 'pipeline_defaults'].reduce(child, primary ?? {});
}

/** The object under a key, which is made if there is none. */
function child(parent: Values, key: string): Values {
  if (!parent[key] || typeof parent[key] !== 'object') {
    parent[key] = {};
  }
  return parent[key] as Values;
}
