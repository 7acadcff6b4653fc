"""One package for each family of networks. Its `folder` module has its `ModelFolder`."""
