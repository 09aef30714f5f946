"""A purge takes text out of a store's history, and then out of all that this machine keeps."""
