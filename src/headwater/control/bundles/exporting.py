"""Writes chosen resources, and all that they need, as a bundle."""

import posixpath
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, BinaryIO

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.bundles.choosing import Choice, LeftOut, Outgoing, Why, choose
from headwater.control.bundles.writing import blanked_document, text_of, with_control
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, printable
from headwater.spec.bundles.archives import MANIFEST, check_text_size, zipped
from headwater.spec.bundles.blanks import plain_secrets
from headwater.spec.bundles.file_names import file_names
from headwater.spec.bundles.manifests import FORMAT, ListedFolder, Manifest
from headwater.spec.bundles.reading import origin_by_name
from headwater.spec.bundles.sheets import Sheet
from headwater.spec.definitions import SECRET_KINDS, define
from headwater.spec.passwords.sure import blanked
from headwater.spec.yaml_files import MAX_BYTES
from headwater.spec.yaml_text import with_comments
from headwater.store import bundles, secrets
from headwater.store.bundles import Trace
from headwater.store.tables import ROOT

Names = Annotated[
    Sequence[Annotated[str, Field(max_length=3000)]],
    Field(description="Resources, and folders such as `/Sales`. By default all that the caller may view."),
]
Drafts = Annotated[bool, Field(description="Take the drafts, and not the deployed versions.")]
Schedules = Annotated[bool, Field(description="Also take the schedules that start its tasks.")]


@dataclass(frozen=True)
class Exported:
    kind: str
    name: str
    folder: str
    why: Why
    version: int | None
    """None for a draft."""
    secrets: list[str]
    """The names of those that stay behind."""


@dataclass(frozen=True)
class ExportPreview:
    resources: list[Exported]
    left_out: list[LeftOut]


def preview_export(
    workspace: Workspace,
    actor: Actor,
    names: Names = (),
    drafts: Drafts = False,
    schedules: Schedules = False,
) -> ExportPreview:
    """What an export would hold, and what it would not."""
    with reading(workspace, actor) as read:
        choice, traces = choose(read, names, drafts=drafts, schedules=schedules), bundles.traces(read.store)
        found = [
            Exported(
                own.stored.kind,
                own.stored.name,
                read.tree.path(own.stored.folder_id or ROOT),
                own.why,
                own.number or None,
                [*_secrets_of(read, own, traces), *_blanks_of(own)],
            )
            for own in choice.outgoing.values()
        ]
    return ExportPreview(found, list(choice.left_out))


def export_bundle(
    workspace: Workspace,
    actor: Actor,
    names: Names = (),
    drafts: Drafts = False,
    schedules: Schedules = False,
    *,
    cancellation: Cancellation,
) -> BinaryIO:
    """A zip, with no secrets. The same resources give the same bytes."""
    with reading(workspace, actor) as read:
        choice = choose(read, names, drafts=drafts, schedules=schedules)
        manifest, placed = _laid_out(read, choice)
    files = {MANIFEST: manifest.encoded()}
    for path, own in placed.items():
        cancellation.check()
        _check_blanks(own)
        text = text_of(with_control(own.packed, own.control), workspace.settings.home)
        files[path] = Sheet(path, text, manifest.resources[path]).encoded()
        if len(files[path]) > MAX_BYTES:
            raise DefinitionError(f"{own.stored.ref} has more than the {MAX_BYTES:,} bytes that a file can")
    check_text_size(sum(map(len, files.values())))
    with editing(workspace, actor) as edit:
        what = ", ".join(names)[:1000] or "/"
        edit.note_of("export", str(uuid.uuid4()), "bundle", what, f"resources: {len(placed):,}")
    return zipped(files)


def _blanks_of(own: Outgoing) -> list[str]:
    places, text = (
        [secret.place for secret in plain_secrets(own.packed["document"])],
        own.packed.get("yaml", ""),
    )
    return [*dict.fromkeys(places), *["secret in a comment"] * (with_comments(text, blanked) != text)]


def _check_blanks(own: Outgoing) -> None:
    if not (found := plain_secrets(own.packed["document"])):
        return
    try:
        define(blanked_document(own.packed["document"]))
    except DefinitionError:
        places = ", ".join(dict.fromkeys(secret.place for secret in found))
        raise DefinitionError(
            f"{own.stored.ref} seems to hold a secret in its {printable(places)}, and is not valid without; "
            "take that out, or if it is no secret, give it another name"
        ) from None


def _laid_out(read: Reading, choice: Choice) -> tuple[Manifest, dict[str, Outgoing]]:
    held: dict[str, list[Outgoing]] = defaultdict(list)
    for own in sorted(choice.outgoing.values(), key=lambda own: (own.stored.position, own.stored.id)):
        held[own.stored.folder_id or ROOT].append(own)
    wanted = {above.id for own in (*held, *choice.folders) for above in read.tree.upwards(own)}
    traces = bundles.traces(read.store)
    claimed = {trace.origin_id for trace in traces.values()}
    manifest, placed, directories = Manifest(format=FORMAT), {}, {ROOT: ""}
    for folder in (folder for folder in read.tree.below(ROOT) if folder.id in wanted):
        directory = directories[folder.id]
        inner = [own for own in read.tree.children(folder.id) if own.id in wanted]
        spelt = file_names([own.name for own in inner])
        directories |= {own.id: posixpath.join(directory, spelt[own.name]) for own in inner}
        description = blanked(folder.description) if read.rights.on_folder(folder.id) else ""
        if directory or description:
            name = None if posixpath.basename(directory) == folder.name else folder.name
            manifest.folders[directory] = ListedFolder(name=name, description=description)
        stems = file_names([f"{own.stored.name}.{own.stored.kind}" for own in held[folder.id]])
        for own, stem in zip(held[folder.id], stems.values(), strict=True):
            placed[path := posixpath.join(directory, f"{stem}.yaml")] = own
            manifest.resources[path] = _origin_of(own.stored.id, traces, claimed)
            if names := _secrets_of(read, own, traces):
                manifest.secrets[path] = names
            if own.stored.offline:
                manifest.offline.append(path)
    return manifest, placed


def _origin_of(resource_id: str, traces: Mapping[str, Trace], claimed: set[str]) -> str:
    if resource_id in traces:
        return traces[resource_id].origin_id
    # It was in the recycle bin when an import made it anew.
    return origin_by_name("restored", resource_id) if resource_id in claimed else resource_id


def _secrets_of(read: Reading, own: Outgoing, traces: Mapping[str, Trace]) -> list[str]:
    """With those that an import could not bring, which the next workspace will lack as well."""
    if own.stored.kind not in SECRET_KINDS:
        return []
    baseline = (trace := traces.get(own.stored.id)) and trace.baseline
    kept = secrets.kept_for(read.store, own.stored.id, own.resource.audience())
    return sorted({*kept, *own.resource.needed_secrets(), *(baseline.secrets if baseline else ())})
