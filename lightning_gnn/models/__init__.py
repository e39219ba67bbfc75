"""The networks, each written to read like its paper. Nothing here knows Lightning."""
