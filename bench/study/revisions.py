"""When a user's method is edited, its results are set aside; they return if the edit is undone."""

from dataclasses import dataclass, field, replace

from bench.fits import Outcome, SearchKey
from bench.run.record import Record


@dataclass(frozen=True)
class Revisions:
    renames: list[tuple[str, str]] = field(default_factory=list)
    """Method names for the ledger to replace, in this order."""
    notes: list[str] = field(default_factory=list)


def revise(
    old: Record, new: Record, outcomes: dict[SearchKey, list[Outcome]]
) -> tuple[Record, Revisions]:
    """Bring a run's record, and in place its outcomes, to the versions of code that `new` has."""
    revisions = Revisions()

    def rename(before: str, after: str) -> int:
        revisions.renames.append((before, after))
        moved = {key: outcomes.pop(key) for key in list(outcomes) if key.method == before}
        for key, fits in moved.items():
            search = key._replace(method=after)
            outcomes[search] = [replace(outcome, search=search) for outcome in fits]
        return sum(map(len, moved.values()))

    for name, now in new.methods.items():
        if (was := old.methods.get(name, now)).code == now.code:
            continue
        earlier, current = f"{name}@{was.code}", f"{name}@{now.code}"
        superseded = old.superseded | {earlier: was}
        note = (
            f"The code of {name} has changed, so its {rename(name, earlier):,} fits leave the "
            f"tables. The ledger keeps them as {earlier}, and they return if the edit is undone."
        )
        if current in superseded:
            note += f" Its {rename(current, name):,} fits from this same code are back."
        methods = old.methods | {name: superseded.pop(current, now)}
        limits = [limit for limit in old.size_limits if limit.method != name]
        old = old.but(methods=methods, superseded=superseded, size_limits=limits)
        revisions.notes.append(note)
    return old, revisions
