"""Signal processing as functions of arrays. Nothing here knows of links, frames or receivers."""
