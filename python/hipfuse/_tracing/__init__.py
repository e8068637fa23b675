"""Arrays as a traced function sees them: with storage that views share and writes change."""
