/** Reading and changing a pipeline document. */
import { JSONExt, JSONValue } from '@lumino/coreutils';

import { KEY } from './elyra-dom';
import { Changes } from './server';

type Values = Record<string, unknown>;

/** Changes to a node, or to the pipeline's defaults for a null id. */
export type Edit = [string | null, Changes];

export interface PipelineDocument {
  primary_pipeline?: string;
  pipelines?: (Values & { nodes?: Values[]; app_data?: { runtime_config?: string | null } })[];
}

/** Make changes to a node, or to the pipeline's defaults for a null id. */
export function change(document: PipelineDocument, nodeId: string | null, changes: Changes): void {
  const pipelines = document.pipelines ?? [];
  const owner =
    nodeId === null
      ? (pipelines.find(({ id }) => id === document.primary_pipeline) ?? pipelines[0])
      : pipelines.flatMap(({ nodes }) => nodes ?? []).find(({ id }) => id === nodeId);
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

function essence(text: string): JSONValue {
  return JSON.parse(text, (key, value: unknown) => {
    if (!value || typeof value !== 'object') {
      return value || undefined;
    }
    const values = value as Values;
    if (key === 'ui_data') {
      const { x_pos, y_pos, comments } = values;
      return x_pos === undefined && !comments ? undefined : { x_pos, y_pos, comments };
    }
    if (key === 'properties') {
      delete values.name;
      delete values.runtime;
    }
    return Object.values(values).length ? values : undefined;
  }) as JSONValue;
}

function child(parent: Values, key: string): Values {
  const value = parent[key];
  return (parent[key] = value && typeof value === 'object' ? { ...value } : {});
}
