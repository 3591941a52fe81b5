"""Time, error and memory of Cairn and other engines: python -m cairn.benchmarks --help"""
