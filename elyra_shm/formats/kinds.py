"""Telling what kind of pipeline a file holds."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elyra_shm.decoding import decode
from elyra_shm.errors import BadContent, NotAPipeline, OtherTool, Unsupported, printable, quote
from elyra_shm.formats import json_text
from elyra_shm.formats.nodes import has_pipelines
from elyra_shm.formats.pipeline import ElyraPipeline
from elyra_shm.formats.shapes import dig, mapping, records, text

if TYPE_CHECKING:
    from elyra_shm.formats.compiled import CompiledPipeline

_ARGO_KINDS = ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow")
_KFP_HEADER = "# PIPELINE DEFINITION"
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b")  # zip and gzip
_SCRIPT_SUFFIXES = (".py", ".r")
_LONGEST_KIND = 60

#: Every .pipeline of Elyra's matches this, unless it was cut off at its very start.
_ELYRA_MARK = re.compile(r'"(primary_pipeline|app_data|doc_type)"')

#: Every compiled pipeline matches this, even one that is damaged or that we have to refuse.
COMPILED_MARK = re.compile(
    rf"{_KFP_HEADER}|tekton\.dev/|(executorLabel|componentRef|deployment_?[Ss]pec)[\"']?\s*:"
    rf"|kind[\"']?\s*:\s*[\"']?({'|'.join(_ARGO_KINDS)}|ScheduledWorkflow|PipelineVersion)\b"
)
_HELM_ACTION = re.compile(r"\{\{-?\s*(\.[A-Z]|\$|(include|if|range|template|with)\s)")


def recognise(data: bytes, path: Path) -> ElyraPipeline | CompiledPipeline:
    """Read a file's content as what it is, or raise BadContent, which says what that is."""
    is_named = path.suffix.lower() == ".pipeline"
    if is_named and _is_another_format(data):
        raise _other_tool()
    source = _text_of(data)
    if is_named or source.lstrip().startswith("{"):
        return _read_json(source, is_named=is_named)
    if path.suffix.lower() in _SCRIPT_SUFFIXES:
        return _compiled(source, [])
    return _compiled(source, _load_yaml(source))


def _is_another_format(data: bytes) -> bool:
    """Whether a file is no JSON at all, and no damaged file of Elyra's either."""
    source = decode(data, "replace").strip("\0 \t\r\n")
    return bool(source) and not source.startswith("{") and not _ELYRA_MARK.search(source)


def _other_tool() -> OtherTool:
    return OtherTool("it is not an Elyra .pipeline. Other tools use that suffix too.")


def _text_of(data: bytes) -> str:
    if data.startswith(_ARCHIVE_STARTS):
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
    return source


def _read_json(source: str, *, is_named: bool) -> ElyraPipeline | CompiledPipeline:
    """Read JSON text. `is_named` says that the file's suffix is .pipeline."""
    document = json_text.parse(source)
    # Other programs' JSON has `pipelines` too.
    is_marked = _ELYRA_MARK.search(source) if is_named else dig(document, "primary_pipeline")
    if is_marked and has_pipelines(document):
        return ElyraPipeline(source, document)
    try:
        return _compiled(source, [document])
    except NotAPipeline:
        if is_named and not is_marked:
            raise _other_tool() from None
        raise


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
    if found:
        position = documents.index(found[0])
        if _is_argo(found[0]):
            return argo.ArgoWorkflow(source, documents, position)
        return kfp.KfpPipeline(source, documents, position)
    for index, document in enumerate(documents):
        if _is_kfp_spec(document):
            return kfp.KfpPipeline(source, documents, index)
    for document in documents:
        _refuse_by_name(document)
    if source.startswith(_KFP_HEADER):
        raise BadContent("it seems cut short: no pipeline follows its header. Export it again.")
    message = "it is not an Elyra .pipeline, compiled KFP v2 YAML or an Argo workflow."
    if documents and text(documents[0], "kind"):
        message += f" Its kind is {quote(documents[0]['kind'])}."
    raise NotAPipeline(message)


def _group(document: object) -> str:
    """Return a Kubernetes object's API group."""
    return text(document, "apiVersion").partition("/")[0]


def _is_argo(document: object) -> bool:
    return dig(document, "kind") in _ARGO_KINDS and _group(document) in ("argoproj.io", "")


def _is_kfp_version(document: object) -> bool:
    kind = dig(document, "kind")
    return kind == "PipelineVersion" and _group(document) == "pipelines.kubeflow.org"


def _is_kfp_spec(document: object) -> bool:
    # OpenAPI and Kustomize have `components` too, and logging configurations `root`.
    if dig(document, "deploymentSpec", "executors"):
        return True
    is_snake_case = bool(dig(document, "deployment_spec"))
    if dig(document, "root", "dag") and not is_snake_case:
        return True
    return any(dig(each, "executorLabel") for each in mapping(document, "components").values())


def _refuse_by_name(document: object) -> None:
    """Raise for a relative of the files that we read."""
    kind = printable(text(document, "kind")[:_LONGEST_KIND])
    group = _group(document)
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
