"""An archive: a folder that is safe to publish, from which every table can be made again.

`publishing` writes the data, and `loading` reads it back as a study. The archive's own report is
made from that study, so it can hold nothing that the published data do not.
"""
