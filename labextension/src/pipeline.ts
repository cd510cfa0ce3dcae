/** Writing a size into a pipeline document. */
import { KEY } from './elyra-dom';

type Values = Record<string, unknown>;

export interface PipelineDocument {
  primary_pipeline?: string;
  pipelines?: { id: string; nodes?: (Values & { id: string })[] }[];
}

/** Set a node's size, or the default for a null id. */
export function setSize(document: PipelineDocument, nodeId: string | null, size: string): void {
  const pipelines = document.pipelines ?? [];
  const owner =
    nodeId === null
      ? pipelines.find(({ id }) => id === document.primary_pipeline)
      : pipelines.flatMap(({ nodes }) => nodes ?? []).find(({ id }) => id === nodeId);
  if (!owner) {
    return;
  }
  const section = nodeId === null ? ['properties', 'pipeline_defaults'] : ['component_parameters'];
  ['app_data', ...section, KEY].reduce(child, owner).size = size;
}

function child(parent: Values, key: string): Values {
  const value = parent[key];
  return (parent[key] = value && typeof value === 'object' ? { ...value } : {});
}
