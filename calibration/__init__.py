"""The slow runs behind every claim of bias or coverage: run `make calibrate`."""
