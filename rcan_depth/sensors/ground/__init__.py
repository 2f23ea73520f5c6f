"""Ground segmentation: what is floor, where it ends, and the mount that it implies."""
