/** Reading and changing a pipeline document. */
import { JSONExt, JSONValue } from '@lumino/coreutils';

import { KEY } from './elyra-dom';
import { Changes } from './server';

export type Values = Record<string, unknown>;

/** Changes to a node, or to the pipeline's defaults for a null id. */
export type Edit = [string | null, Changes];

interface AppData {
  runtime_config?: string | null;
  /** What we add to a request to export or run. It is never in the file. */
  elyra_shm?: { path: string; resume?: string };
}

export interface PipelineDocument {
  primary_pipeline?: string;
  pipelines?: (Values & { nodes?: Values[]; app_data?: AppData })[];
}

/** Make changes to a node, or to the pipeline's defaults for a null id. */
export function change(document: PipelineDocument, nodeId: string | null, changes: Changes): void {
  const pipelines = document.pipelines ?? [];
  const owner =
    nodeId === null
      ? (pipelines.find(({ id }) => id === document.primary_pipeline) ?? pipelines[0])
      : findNode(document, nodeId);
  const section = nodeId === null ? ['properties', 'pipeline_defaults'] : ['component_parameters'];
  const parameters = ['app_data', ...section].reduce(child, owner ?? {});
  for (const [name, value] of Object.entries<unknown>({ ...changes })) {
    if (value !== null && value !== undefined) {
      Object.assign(parameters, name === 'size' ? { [KEY]: { size: value } } : { [name]: value });
    }
  }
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

export function findNode(document: PipelineDocument, nodeId: string): Values | undefined {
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

function child(parent: Values, key: string): Values {
  const value = parent[key];
  return (parent[key] = value && typeof value === 'object' ? { ...value } : {});
}
