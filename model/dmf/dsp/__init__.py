"""Signal processing as functions of arrays. Nothing here knows of links, frames or receivers."""

from dmf.dsp.cache import forgive_cache_faults

forgive_cache_faults()  # every file of kernels imports this package before it defines one
