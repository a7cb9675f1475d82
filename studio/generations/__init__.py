"""Generations from order to output, the catalog of models, and the engines that run them."""
