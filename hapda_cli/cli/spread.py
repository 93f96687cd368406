"""The options that spread `score` and `classify` over processes and machines."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hapda_cli.errors import UsageError
from hapda_cli.stages.shards import WHOLE, Shard

if TYPE_CHECKING:
    from hapda_cli.stages.score import Scorer


@dataclass(frozen=True)
class Spread:
    shard: Shard
    ray: str | None
    workers: int | None

    def scorer(self, *arguments: Any, **options: Any) -> Scorer:
        if self.ray is None:
            from hapda_cli.stages.score import Scorer

            return Scorer(*arguments, **options)
        from hapda_cli.stages.ray_scorer import RayScorer

        return RayScorer(*arguments, address=self.ray, workers=self.workers, **options)


def _option(help: str, metavar: str, **options: Any) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel="Many machines", **options)


def spread_options(
    shard: Annotated[
        str | None, _option("Take only part i of n, chosen by each text's digest.", "i/n")
    ] = None,
    ray: Annotated[str | None, _option("Run on Ray: local, auto or a cluster's address.", "ADDRESS")] = None,
    workers: Annotated[int | None, _option("Ray actors. Default: one for each GPU.", "N", min=1)] = None,
) -> Spread:
    if workers and ray is None:
        raise UsageError("--workers needs --ray, such as --ray local.")
    return Spread(WHOLE if shard is None else Shard.parse(shard), ray, workers)
