"""The benchmark behind `make bench`: s3fleet beside its baselines. See docs/performance.md."""
