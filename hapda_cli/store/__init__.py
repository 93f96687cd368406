"""The Parquet cache of per-token statistics."""
