"""A study in one TOML file: its data sets, what it trains, and its tables."""

from hapda_cli.stages.experiments.running import run_study

__all__ = ["run_study"]
