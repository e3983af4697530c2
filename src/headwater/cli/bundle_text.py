"""What an export and an import print."""

from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path

from headwater.cli.layout import text_table
from headwater.control.bundles.exporting import ExportPreview
from headwater.control.bundles.plans import WORDS, ImportPlan, Planned, Release, State
from headwater.control.bundles.saving import Saved
from headwater.errors import printable

_ORDER: tuple[State, ...] = ("conflict", "missing", "new", "changed", "mapped", "kept", "skipped", "same")
_MOST_NAMED = 10
_MOST_UNCHANGED = 50
_LEFT_OUT = {
    "missing": "left out, since there is none that you may view",
    "unfinished": "left out, since its draft is not finished",
    "schedule": "left out; --schedules takes the schedules of its tasks",
}
_RELEASES: dict[Release, str] = {
    "deploy": "to deploy",
    "needs_secret": "not to deploy without its secret",
    "left_off": "left off; --start turns it on",
    "offline": "stays offline",
}


def exported(preview: ExportPreview, saved: Saved, path: Path) -> str:
    kinds = Counter(own.kind for own in preview.resources)
    counts = ", ".join(_counted(count, kind) for kind, count in sorted(kinds.items()))
    lines = [f"exported {_counted(len(preview.resources))} to {path}" + f": {counts}" * bool(counts)]
    lines += [f"removed {printable(file)}" for file in saved.removed]
    lines += [
        f"{own.kind}/{own.name} went without its {printable(', '.join(own.secrets))}"
        for own in preview.resources
        if own.secrets
    ]
    return "\n".join(lines)


def export_warnings(preview: ExportPreview, saved: Saved, *, drafts: bool) -> Iterator[str]:
    yield from (f"{own.kind}/{own.name}: {_LEFT_OUT[own.cause]}" for own in preview.left_out)
    if not drafts and (names := [own.name for own in preview.resources if own.version is None]):
        more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        yield f"never deployed, so taken as drafts: {', '.join(names[:_MOST_NAMED])}{more}"
    yield from (f"{printable(file)} now has a double with an id; delete it" for file in saved.doubles)


def plan_text(plan: ImportPlan, *, with_differences: bool) -> str:
    counts = Counter(own.state for own in plan.resources)
    listed = [
        own
        for own in plan.resources
        if own.state != "same" or counts["same"] <= _MOST_UNCHANGED or any(_notes(own))
    ]
    listed.sort(key=lambda own: (not own.problem, _ORDER.index(own.state)))
    rows: list[list[object]] = [
        [o.state, f"{o.kind}/{o.name}", o.folder, "; ".join(_notes(o))] for o in listed
    ]
    rows += [[own.state, "folder", own.path, ""] for own in plan.folders]
    lines = [text_table(["PLAN", "RESOURCE", "FOLDER", "NOTES"], rows)] if rows else []
    for own in listed if with_differences else ():
        if own.difference:
            texts = own.difference.here.splitlines(), own.difference.bundle.splitlines()
            titles = f"{own.kind}/{own.name} here", "in the bundle"
            lines += map(printable, unified_diff(*texts, *titles, lineterm=""))
    lines += [f"passed over {printable(file)}, which holds no definition" for file in plan.passed_over]
    summary = ", ".join(f"{counts[state]:,} {state}" for state in _ORDER if counts[state])
    return "\n".join([*lines, f"plan {plan.id}: {summary or 'no resources'}"])


def _notes(own: Planned) -> Iterator[str]:
    if own.obstacle or own.reason:
        yield (own.obstacle or WORDS[own.reason or "by_choice"]).replace("\n", "; ")
    if own.state == "mapped":
        yield f"uses {own.name_here}"
    elif own.renamed_from:
        yield f"renamed from {own.renamed_from}"
    elif own.name_here not in (None, own.name):
        yield f"called {own.name_here} here"
    if own.moved_from:
        yield f"moved from {own.moved_from}"
    if own.address and own.state in ("new", "changed"):
        yield f"missing here, so made as {own.address}" if own.state == "new" else own.address
    if own.sets_secrets:
        yield f"sets its {', '.join(own.sets_secrets)}"
    if own.needs_secrets:
        yield f"needs its {', '.join(own.needs_secrets)}"
    if own.release and not own.obstacle:
        yield _RELEASES[own.release]
    yield from own.warnings


def way_out(plan: ImportPlan) -> str:
    blocked = [own for own in plan.resources if own.obstacle]
    lines = ["nothing was imported", *(f"{o.kind}/{o.name}: {o.obstacle}" for o in blocked[:_MOST_NAMED])]
    lines += [f"and {len(blocked) - _MOST_NAMED:,} more"] * (len(blocked) > _MOST_NAMED)
    if missing := next((own for own in blocked if own.state == "missing"), None):
        lines.append(f"Name a connection that is here with --map {missing.name}=NAME.")
    if any(own.state == "conflict" and not own.problem for own in blocked):
        lines.append("Settle a conflict with --overwrite NAME or --keep NAME; --diff shows how it differs.")
    return "\n".join(lines)


def imported(plan: ImportPlan, *, deploy: bool) -> str:
    saved = sum(own.state in ("new", "changed") for own in plan.resources)
    deployed = sum(own.release == "deploy" for own in plan.resources)
    if not plan.has_changes:
        lines = ["nothing to change"]
    elif deploy:
        lines = [f"imported {_counted(saved)}, and deployed {deployed:,}"]
    else:
        lines = [f"imported {_counted(saved)}, not deployed; --deploy puts them in force"]
    lines += [
        f"{own.kind}/{own.name_here} needs its {printable(', '.join(own.needs_secrets))}; "
        "give it with headwater resources edit"
        for own in plan.resources
        if own.needs_secrets
    ]
    return "\n".join(lines)


def new_warnings(shown: ImportPlan, done: ImportPlan) -> Iterator[str]:
    for before, own in zip(shown.resources, done.resources, strict=True):
        yield from (f"{own.kind}/{own.name}: {text}" for text in own.warnings if text not in before.warnings)


def _counted(count: int, noun: str = "resource") -> str:
    return f"{count:,} {noun if count == 1 else noun.replace('policy', 'policie') + 's'}"
