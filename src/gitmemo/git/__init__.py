"""Every git call, with one environment, and the identity of a project."""
