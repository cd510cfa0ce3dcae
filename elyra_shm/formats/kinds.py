"""Telling what kind of pipeline a file holds."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elyra_shm.decoding import decode
from elyra_shm.errors import BadContent, NotAPipeline, Unsupported, printable, quote
from elyra_shm.formats import json_text
from elyra_shm.formats.nodes import has_pipelines
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.formats.shapes import dig, mapping, records, text

if TYPE_CHECKING:
    from elyra_shm.formats.compiled import CompiledPipeline

_ARGO_KINDS = ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow")
_KFP_HEADER = "# PIPELINE DEFINITION"

#: Every compiled pipeline matches this, even one that is damaged or that we have to refuse.
COMPILED_MARK = re.compile(
    rf"{_KFP_HEADER}|tekton\.dev/|(executorLabel|componentRef|deployment_?[Ss]pec)[\"']?\s*:"
    rf"|kind[\"']?\s*:\s*[\"']?({'|'.join(_ARGO_KINDS)}|ScheduledWorkflow|PipelineVersion)\b"
)
_HELM_ACTION = re.compile(r"\{\{-?\s*(\.[A-Z]|\$|(include|if|range|template|with)\s)")


def recognise(data: bytes, path: Path) -> ElyraPipeline | CompiledPipeline:
    """Read a file's content as what it is, or raise BadContent, which says what that is."""
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise BadContent("it is an archive. Unpack it, and give the file inside.")
    try:
        source = decode(data)
    except UnicodeDecodeError as error:
        raise BadContent(
            f"it is not {error.encoding.upper()} text at byte {error.start}. "
            "If it is complete, save it as UTF-8."
        ) from None
    if not source.strip():
        raise BadContent("it is empty.")
    is_named = path.suffix.lower() == ".pipeline"
    if is_named or source.lstrip().startswith("{"):
        document = json_text.parse(source)
        # Other programs' JSON has `pipelines` too.
        if has_pipelines(document) and (is_named or dig(document, "primary_pipeline")):
            return ElyraPipeline(source, document)
        return _compiled(source, [document])
    return _compiled(source, [] if path.suffix.lower() in (".py", ".r") else _load_yaml(source))


def _load_yaml(source: str) -> list[Any]:
    from elyra_shm.formats import yaml_text  # only now, so that a .pipeline does not wait for it

    try:
        return yaml_text.load(source)
    except BadContent:
        if _HELM_ACTION.search(source):
            raise Unsupported("it is a Helm template. Give the YAML that Helm renders.") from None
        raise


def _compiled(source: str, documents: list[Any]) -> CompiledPipeline:
    from elyra_shm.formats import argo, kfp

    found = [each for each in documents if _is_argo(each) or _is_kfp_version(each)]
    if len(found) > 1:
        kinds = ", ".join(sorted({each["kind"] for each in found}))
        raise Unsupported(
            f"it holds {len(found)} pipelines ({kinds}). Give each a file of its own."
        )
    if found and _is_argo(found[0]):
        return argo.ArgoWorkflow(source, documents, documents.index(found[0]))
    if found:
        return kfp.KfpPipeline(source, documents, documents.index(found[0]))
    for index, document in enumerate(documents):
        if _is_kfp_spec(document):
            return kfp.KfpPipeline(source, documents, index)
    for document in documents:
        _refuse_by_name(document)
    if source.startswith(_KFP_HEADER):
        raise BadContent("it seems cut short: no pipeline follows its header. Export it again.")
    kind = next((text(each, "kind") for each in documents), "")
    raise NotAPipeline(
        "it is not an Elyra .pipeline, compiled KFP v2 YAML or an Argo workflow."
        + (f" Its kind is {quote(kind)}." if kind else "")
    )


def _group(document: object) -> str:
    return text(document, "apiVersion").partition("/")[0]


def _is_argo(document: object) -> bool:
    return dig(document, "kind") in _ARGO_KINDS and _group(document) in ("argoproj.io", "")


def _is_kfp_version(document: object) -> bool:
    kind = dig(document, "kind")
    return kind == "PipelineVersion" and _group(document) == "pipelines.kubeflow.org"


def _is_kfp_spec(document: object) -> bool:
    # OpenAPI and Kustomize have `components` too, and logging configurations `root`.
    components = mapping(document, "components").values()
    return bool(
        dig(document, "deploymentSpec", "executors")
        or (dig(document, "root", "dag") and not dig(document, "deployment_spec"))
        or any(dig(each, "executorLabel") for each in components)
    )


def _refuse_by_name(document: object) -> None:
    """Raise for a relative of the files that we read."""
    kind, group = printable(text(document, "kind")[:60]), _group(document)
    if group == "tekton.dev":
        raise Unsupported(
            f"it is a Tekton {kind}, which we can neither read nor size. If Elyra exported it, "
            "give the .pipeline."
        )
    if kind == "ScheduledWorkflow":
        raise Unsupported(
            "it is a ScheduledWorkflow, which KFP makes for a recurring run. Give the compiled "
            "pipeline that was uploaded."
        )
    if kind == "Pipeline" and group == "pipelines.kubeflow.org":
        raise NotAPipeline("it is a KFP Pipeline object, with no steps. Give its PipelineVersion.")
    if any(_is_argo(each) or _is_kfp_version(each) for each in records(document, "items")):
        raise Unsupported("it is a Kubernetes List of pipelines. Give each a file of its own.")
    if dig(document, "pipelineSpec", "root") or dig(document, "pipeline_spec", "root"):
        raise Unsupported(
            "it is a run, a job or an API reply, with a KFP v2 pipeline inside. Give the YAML "
            "that the KFP 2 compiler writes."
        )
    if dig(document, "deployment_spec"):
        raise Unsupported(
            "it is a KFP v2 pipeline with its keys in snake_case. Give the YAML that the KFP 2 "
            "compiler writes."
        )
