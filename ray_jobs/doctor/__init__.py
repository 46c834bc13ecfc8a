"""Checks that a cluster can run Newsprism, node by node."""
