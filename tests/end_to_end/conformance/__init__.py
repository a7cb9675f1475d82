"""The product as others' tools judge it. `make conformance` runs these."""
